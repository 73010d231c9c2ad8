"""Text that the English models cannot read, and words that can be written in several ways."""

import pytest

CHINESE = [
    "备份保留三十五天",
    "办公室打印机需要工牌",
    "我们每周二午饭后部署",
    "发票编号不能有间隔",
    "优惠券不能叠加使用",
    "密码至少需要十二个字符",
]
RUSSIAN = ["Резервные копии хранятся 35 дней", "Принтеру в офисе нужен пропуск", "Мы выкатываем релиз по вторникам"]
POLISH = ["Kopie zapasowe trzymamy 35 dni", "Drukarka w biurze wymaga identyfikatora", "Wdrażamy we wtorki po obiedzie"]
ENGLISH = ["Backups are kept for 35 days", "The launch went well 🎉🎉", "Coupons cannot be stacked"]


@pytest.mark.parametrize(
    ("texts", "answered", "unanswered"),
    [
        (CHINESE, "备份保留多久", "谁负责客服热线的排班"),
        (RUSSIAN, "сколько хранятся резервные копии", "кто отвечает за горячую линию поддержки клиентов"),
        (POLISH, "jak długo trzymamy kopie zapasowe", "kto odpowiada za infolinię obsługi klienta"),
    ],
    ids=["chinese", "russian", "polish"],
)
def test_a_model_has_no_say_on_a_language_that_it_cannot_read(shelf, texts, answered, unanswered):
    shelf.add(*texts, *ENGLISH)
    best = shelf.search(answered, rerank=True).results[0]
    assert (best.text, best.strength != "weak") == (texts[0], True)
    found = shelf.search(unanswered, rerank=True)
    assert {hit.strength for hit in found.results} <= {"weak"}
    assert "multilingual" in found.notices[0]
    assert shelf.store("hook", prompt=unanswered, namespace=shelf.namespace).items == []


def test_emoji_match_nothing_and_spoil_no_english_query(shelf):
    shelf.add(*ENGLISH, "🔥🔥🔥", *CHINESE)
    assert shelf.texts("🐢🐢", rerank=True) == []
    found = shelf.search("how long are backups kept 😭", rerank=True)
    assert [hit.text for hit in found.results if hit.strength != "weak"] == [ENGLISH[0]]
    assert found.notices == []


@pytest.mark.parametrize("query", ["kubectl nginx ingress webhook timeouts", "the café's naïve µs timer – “why”?"])
def test_jargon_and_accents_are_still_english(shelf, query):
    shelf.add(*ENGLISH)
    assert not any("multilingual" in notice for notice in shelf.search(query, rerank=True).notices)


@pytest.mark.parametrize(
    ("marked", "bare"),
    [
        ("مَلَفّ", "ملف"),
        ("إعـــدادات", "اعدادات"),
        ("کلید ۱۲", "كليد"),
        ("שָׁלוֹם", "שלום"),
        ("за́мок", "замок"),
        ("re\u00adcon\u00adcile", "reconcile"),
    ],
)
def test_marks_that_writers_may_leave_out_do_not_matter(shelf, marked, bare):
    shelf.add(marked, f"x {bare}", *ENGLISH)
    assert marked in shelf.texts(bare, mode="keyword")
    assert f"x {bare}" in shelf.texts(marked, mode="keyword")
