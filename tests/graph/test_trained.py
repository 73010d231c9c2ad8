import pytest
import spacy

TEXT = "Herons nest near the old mill, by Redis."


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    pipeline = spacy.blank("en")
    labelled = {"old mill": "FAC", "Redis": "PERSON", "nest": "DATE", "near": "ORG"}
    patterns = [{"label": label, "pattern": words} for words, label in labelled.items()]
    pipeline.add_pipe("entity_ruler").add_patterns(patterns)
    path = tmp_path_factory.mktemp("pipeline")
    pipeline.to_disk(path)
    return str(path)


def types(memory):
    return {entity.name: entity.type for entity in memory.entities().items}


def test_a_pipeline_adds_to_the_rules_and_changing_it_links_the_store_again(opened, folder):
    with opened() as memory:
        memory.remember(TEXT)
        assert types(memory) == {"Redis": "technology"}
    with opened(spacy={"model": folder}) as memory:
        assert types(memory) == {"Redis": "technology", "old mill": "place"}
        assert len(memory.traverse("old mill").nodes) == 2
    with opened() as memory:
        assert types(memory) == {"Redis": "technology"}


def test_a_missing_pipeline_leaves_the_rules_and_a_notice(opened, tmp_path):
    with opened(spacy={"model": str(tmp_path / "absent")}) as memory:
        saved = memory.remember(TEXT)
    assert [entity.name for entity in saved.entities] == ["Redis"]
    assert "linked by rules alone" in saved.notices[0]
