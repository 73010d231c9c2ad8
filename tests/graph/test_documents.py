"""The names in real documents, among their labels, tables and terms."""

import pytest


def named(space, text, path="notes.md"):
    space.save_document(path, f"# Notes\n\n{text}\n")
    return {entity.name: entity.type for entity in space.entities(limit=100).items if entity.name != path}


@pytest.mark.parametrize(
    "text",
    [
        "## Key Contacts\n\nNobody yet.",
        "| Stakeholder Impacts | Review Date | Status |\n|---|---|---|\n| Not Started | TBD | Open |",
        "- **Reduced Human Error**: fewer steps.\n- Enhanced Product Quality: fewer faults.",
        "Type shift-a, then press Enter. Ctrl+C stops it.",
        "_All_ of them are __Really Required__ here.",
        "```bash\nls\n```\n\n~~~python\npass\n~~~",
        "Replace <Cluster Name> and {{ Team.Name }} in my-namespace-dev, or use `your_token_here`.",
        "![Network Diagram](images/network-diagram.png)\n\n[style_guide]: https://example.org/guide",
        "Each Service Account needs a Pull Request, which Development Teams open.",
        'Choose "Modify" and set it to `enabled`. A Custom Resource Definition (CRD) needs RBAC.',
        "Step 2 follows Option 1, as in Figure 3.",
    ],
)
def test_typography_names_nothing(space, text):
    assert named(space, text) == {}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The server has new Prometheus Rules.", {"Prometheus": "technology"}),
        ("We deploy the Auth0 Terraform provider.", {"Auth0": "technology", "Terraform": "technology"}),
        ("We deploy it to the Billing Gateway.", {"Billing Gateway": "service"}),
        ("Ask the Payments team before you deploy.", {"Payments team": "organization"}),
        ("Install `@acme/widgets` from the repo.", {"@acme/widgets": "identifier"}),
        ("Priya Nair (SRE lead) signs it off.", {"Priya Nair": "person"}),
        (
            "Set `acme.io/managed: true` on each QuotaPolicy CR.",
            {"acme.io/managed": "identifier", "QuotaPolicy": "identifier"},
        ),
        ("See https://acme.atlassian.net/browse/PAY-77 for more.", {"PAY-77": "ticket"}),
    ],
)
def test_a_documents_names_have_their_types(space, text, expected):
    assert named(space, text) == expected


def test_a_label_counts_once_any_prose_writes_it_as_a_name(space):
    assert named(space, "## Billing Gateway\n\nIt is slow.", "a.md") == {}
    space.save_document("b.md", "# Payments\n\nCards are charged by the Billing Gateway.\n")
    assert space.entity("Billing Gateway").mentions == 2
    space.forget_document("b.md")
    assert space.listed() == ["a.md"]


@pytest.mark.parametrize(
    ("use", "definition", "name"),
    [
        ("CCM", "The Cloud Controller Manager (CCM) installs it.", "Cloud Controller Manager"),
        ("DSP", "DSP (Data Science Pipelines) runs nightly.", "Data Science Pipelines"),
        ("@zdt", "Written by [Wen Zhao](@zdt).", "Wen Zhao"),
        ("@rvie", "Written by [Rui Vieira](https://github.com/rvie).", "Rui Vieira"),
        ("@okafor7", "Thanks to Nkechi Okafor (@okafor7).", "Nkechi Okafor"),
        ("Heiko Rupp", "It came from Heiko W. Rupp.", "Heiko W. Rupp"),
        ("Edgar Hoover", "It came from J. Edgar Hoover.", "J. Edgar Hoover"),
    ],
)
def test_what_a_text_defines_is_an_alias_while_that_text_stays(space, use, definition, name):
    [earlier] = space.save(f"The alert came from {use} last night.")
    [teacher] = space.save(definition)
    assert space.names(earlier) == [name]
    assert space.entity(use).name == name
    space.forget(teacher)
    assert space.names(earlier) == [use.lstrip("@")]


def test_an_abbreviation_with_two_meanings_stands_for_neither(space):
    use, *_ = space.save(
        "The alert came from TAS.", "We run the Trusted Artifact Signer (TAS).", "We run the Tax Audit Service (TAS)."
    )
    assert space.names(use) == ["TAS"]


def test_a_learned_alias_can_be_split_off(space):
    use, _ = space.save("The alert came from CCM.", "The Cloud Controller Manager (CCM) installs it.")
    split = space.correct("split", "Cloud Controller Manager", "CCM")
    assert space.names(use) == ["CCM"]
    space.memory.undo_correction(split.id)
    assert space.names(use) == ["Cloud Controller Manager"]


def test_front_matter_gives_aliases_and_no_names_of_its_own(space):
    space.save_document(
        "ledger.md", "---\ntitle: General Ledger\naliases: [Big Book]\nreview_in: 6 months\n---\nIt adds up.\n"
    )
    [note] = space.save("The totals come from the Big Book.")
    assert space.names(note) == ["General Ledger"]
    assert space.listed() == ["General Ledger", "ledger.md"]


def test_numbers_keep_things_apart(space):
    saved = space.save(
        "Room 204 has the projector.",
        "We meet in Room 205.",
        "It needs python 3.11 or so.",
        "It broke on Python 3.12.",
        "We gave Redis 2 replicas.",
    )
    expected = [["Room 204"], ["Room 205"], ["python 3.11", "Python"], ["Python 3.12", "Python"], ["Redis"]]
    assert [space.names(memory_id) for memory_id in saved] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "| | |\n|---|---|\n| Authors | [Wen Zhao](@zdt), Ines Duarte |\n| Status | Approved |",
            {"Wen Zhao created notes.md", "Ines Duarte created notes.md"},
        ),
        (
            "| Service | Owner | On-call |\n|---|---|---|\n| herald | Payments team | @marek |\n"
            "| cart-svc | Ines | TBD |",
            {"Payments team owns herald", "marek on call for herald", "Ines owns cart-svc"},
        ),
        ("| Service | Team |\n|---|---|\n| herald | Growth |", {"Growth owns herald"}),
        (
            "| Group | Key Contacts | Date |\n|-|-|-|\n| Data Hub | Ines Duarte | 2024 |",
            {"Ines Duarte contact for Data Hub"},
        ),
        ("| Reviewed by | Date | Notes |\n|-|-|-|\n| Yuan Tang | May | Fine |", {"Yuan Tang reviewed notes.md"}),
        ("## cart-svc\n\n**Owner:** Marta Nowak\n", {"Marta Nowak owns cart-svc"}),
        ("## Alternatives considered\n\ncart-svc uses Redis.", set()),
        ("```\ncart-svc uses Redis\n```\n\nWe like cart-svc.", set()),
    ],
)
def test_tables_and_fields_say_who_is_responsible(space, text, expected):
    named(space, text)
    assert space.stated() == expected
