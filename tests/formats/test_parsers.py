"""Properties of the parsers: what is written reads back, and anything else is refused with a cause."""

import csv
import html
import io
import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crowdops.config.values import parse_seconds
from crowdops.errors import BadFileError
from crowdops.formats import mturk_xml
from crowdops.formats.answers import flatten, parse_answer
from crowdops.formats.dates import parse_time
from crowdops.formats.items import read_items
from crowdops.formats.question_form import read_form, score_test, write_test
from crowdops.formats.results import ReadOptions, open_results
from crowdops.formats.stamp import read_stamp, write_stamp
from crowdops.kinds.variables import fill, find_slots
from crowdops.money import decimal_text, parse_cents
from tests.support.results import result_row, write_results

with_a_file = settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
xml_text = st.text(st.characters(exclude_categories=("Cs", "Cc", "Cn")) | st.sampled_from("<>&]\n\"'"))
moments = st.integers(978307200, 4070908800)


@given(st.integers(0, 10**11 - 1), st.sampled_from(("{}", "${}", " {} ", "£ {}")))
def test_an_amount_reads_back(cents, spelling):
    assert parse_cents(spelling.format(decimal_text(cents))) == cents
    assert parse_cents(decimal_text(cents).replace(".", ",")) == cents


@pytest.mark.parametrize("text", ["", "-1", "1,000", "0.001", "1e3", "NaN", "1.2.3"])
def test_a_doubtful_amount_is_refused(text):
    with pytest.raises(ValueError, match="whole cents"):
        parse_cents(text)


@given(st.integers(0, 10**4), st.sampled_from([("s", 1), (" min", 60), ("H", 3600), (" days", 86400)]))
def test_a_duration_reads_back(count, unit):
    assert parse_seconds(f"{count}{unit[0]}") == count * unit[1]


@given(
    moments,
    st.sampled_from(
        ("%a %b %d %H:%M:%S PDT %Y", "%Y-%m-%dT%H:%M:%S%z", "%Y/%m/%d %H:%M:%S", "%d %b %Y %I:%M:%S %p")
    ),
)
def test_a_time_reads_back_in_any_spelling(moment, spelling):
    zone = timezone(timedelta(hours=-7))
    assert parse_time(datetime.fromtimestamp(moment, zone).strftime(spelling), zone) == moment


@given(st.text() | st.text("0123456789 :-/.TZ+PSDMarue", max_size=30))
def test_any_text_is_a_time_in_this_century_or_is_refused(text):
    with suppress(ValueError):
        moment = parse_time(text, UTC)
        assert moment is None or 9 * 10**8 < moment < 42 * 10**8


@given(st.dictionaries(xml_text.filter(bool), xml_text))
def test_answers_survive_mturks_xml(fields):
    assert mturk_xml.read_answers(mturk_xml.write_answers(fields)) == fields


@given(xml_text)
def test_a_page_survives_being_a_question(text):
    assert mturk_xml.read_question(mturk_xml.html_question(f"<p>{text}]]></p>")).body == f"<p>{text}]]></p>"


def test_an_xml_entity_is_never_expanded():
    with pytest.raises(ValueError, match="not well-formed"):
        mturk_xml.read_answers('<!DOCTYPE a [<!ENTITY e "text">]><a>&e;</a>')


@given(st.lists(st.tuples(xml_text, st.booleans()), min_size=1, max_size=8))
def test_a_written_test_reads_back_and_scores_the_share_that_is_right(questions):
    form, key = write_test([(text, ["yes", "no"], ["yes"]) for text, _ in questions])
    assert [part.content[0].value for part in read_form(form)] == [text.strip() for text, _ in questions]
    answers = {f"q{n}": "c1" if right else "c2" for n, (_, right) in enumerate(questions, 1)}
    assert score_test(key, answers) == pytest.approx(
        100 * sum(r for _, r in questions) / len(questions), abs=0.5
    )


@given(st.sets(st.text("abcXYZ019", min_size=1)))
def test_a_stamp_reads_back(topics):
    assert read_stamp(write_stamp("id-token", topics)) == ("id-token", sorted(topics))


@given(st.dictionaries(st.text("ab.", min_size=1, max_size=6), st.text("xyz007", min_size=1)))
def test_dotted_names_nest_without_losing_a_field(fields):
    assert flatten(parse_answer(fields)) == fields


@given(st.text(st.characters(exclude_categories=("Cs",)) | st.sampled_from("<>\"'`\\/")))
def test_a_variable_stays_text_in_markup_and_in_scripts(value):
    page = '<p>${v}</p><script>let v = "${v}";</script>'
    markup, _, script = fill(page, find_slots(page), {"v": value}, ()).partition("<script>")
    assert (html.unescape(markup[3:-4]), markup.count("<"), script.count("<")) == (value, 2, 1)
    assert json.loads(script.removeprefix("let v = ").removesuffix(";</script>")) == value


@with_a_file
@given(
    st.lists(st.text('abc é,;"\n\t0').map(str.strip), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from(("\n", "\r\n")),
    st.sampled_from(("", "\ufeff", "Items for March\n\n")),
    st.sampled_from(("item", " Item ", "ITEM")),
)
def test_items_are_the_same_however_the_file_was_saved(tmp_path, notes, delimiter, ending, top, heading):
    text = io.StringIO()
    rows = [[heading, "note"], *([f"00{number}", note] for number, note in enumerate(notes)), ["", ""]]
    csv.writer(text, delimiter=delimiter, lineterminator=ending).writerows(rows)
    (tmp_path / "items.csv").write_text(top + text.getvalue(), encoding="utf-8", newline="")
    problems = []
    items = read_items(tmp_path / "items.csv", ["note"], problems)
    assert ([item.data for item in items], problems) == (
        [{"item": f"00{n}", "note": t} for n, t in enumerate(notes)],
        [],
    )


@with_a_file
@given(st.integers(0, 1200), st.integers(0, 30), st.binary(max_size=6))
def test_a_damaged_results_file_accounts_for_itself(tmp_path, place, length, noise):
    path = write_results(tmp_path / "results.csv", [result_row(0), result_row(1)])
    content = path.read_bytes()
    path.write_bytes(content[:place] + noise + content[place + length :])
    problems = []
    with suppress(BadFileError), open_results(path, ReadOptions(), problems) as file:
        assert len(list(file)) == 2 or problems
