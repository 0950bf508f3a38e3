"""QuestionForm and AnswerKey: the documents of a qualification test."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from crowdops.formats.mturk_xml import SCHEMAS, check_size, parse_xml, xml_text


@dataclass(frozen=True)
class Content:
    kind: str
    """title, text, html (from FormattedContent) or url (an image or other file)."""
    value: str


@dataclass(frozen=True)
class FormQuestion:
    identifier: str
    content: list[Content]
    required: bool
    choices: dict[str, list[Content]]
    """Empty for a free-text question."""
    most_choices: int


def read_form(document: str) -> list[FormQuestion | Content]:
    """The form's overviews and questions, in order."""
    parts: list[FormQuestion | Content] = []
    for element in _root(document, "QuestionForm"):
        parts += [_question(element)] if element.tag == "Question" else _content(element)
    if not any(isinstance(part, FormQuestion) for part in parts):
        raise ValueError("it has no Question")
    return parts


def _root(document: str, tag: str) -> Element:
    check_size(document)
    root = parse_xml(document)
    if root.tag != tag:
        raise ValueError(f"its root is <{root.tag}>, not {tag}")
    return root


def _question(element: Element) -> FormQuestion:
    identifier = _text(element, "QuestionIdentifier")
    if not identifier:
        raise ValueError("a Question has no QuestionIdentifier")
    if element.find(".//FileUploadAnswer") is not None:
        raise ValueError("file uploads are not offered")
    choices = {_text(choice, "SelectionIdentifier"): _content(choice) for choice in element.iter("Selection")}
    several = _text(element, ".//StyleSuggestion") in ("checkbox", "multichooser")
    return FormQuestion(
        identifier,
        [part for content in element.findall("QuestionContent") for part in _content(content)],
        _text(element, "IsRequired") == "true",
        choices,
        _number(element, ".//MaxSelectionCount", len(choices) if several else 1),
    )


def _content(element: Element) -> list[Content]:
    kinds = {
        "Title": "title",
        "Text": "text",
        "ListItem": "text",
        "FormattedContent": "html",
        "DataURL": "url",
    }
    return [
        Content(kinds[part.tag], (part.text or "").strip()) for part in element.iter() if part.tag in kinds
    ]


def _text(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()


def _number(element: Element, path: str, default: int = 0) -> int:
    return int(_text(element, path) or default)


def score_test(answer_key: str, answers: Mapping[str, str | list[str]]) -> int:
    """Each question scores by an exact match of the set chosen; the key maps the sum to the value."""
    key = _root(answer_key, "AnswerKey")
    points = 0
    for question in key.findall("Question"):
        given = answers.get(_text(question, "QuestionIdentifier"), [])
        chosen = frozenset([given] if isinstance(given, str) else given)
        options = {
            frozenset((choice.text or "").strip() for choice in option.iter("SelectionIdentifier")): _number(
                option, "AnswerScore"
            )
            for option in question.findall("AnswerOption")
        }
        points += options.get(chosen, _number(question, "DefaultScore"))
    if most := _number(key, ".//PercentageMapping/MaximumSummedScore"):
        return (200 * points + most) // (2 * most)
    if scale := _text(key, ".//ScaleMapping/SummedScoreMultiplier"):
        return round(points * float(scale))
    for band in key.iter("SummedScoreRange"):
        if _number(band, "InclusiveLowerBound") <= points <= _number(band, "InclusiveUpperBound"):
            return _number(band, "QualificationValue")
    return _number(key, ".//OutOfRangeQualificationValue", points)


def write_test(questions: Sequence[tuple[str, Sequence[str], Sequence[str]]]) -> tuple[str, str]:
    """A form and its key, scored from 0 to 100, for (question, choices, right choices)."""
    form = key = ""
    for number, (text, choices, right) in enumerate(questions, 1):
        identifier = f"<QuestionIdentifier>q{number}</QuestionIdentifier>"
        tags = {
            choice: f"<SelectionIdentifier>c{n}</SelectionIdentifier>" for n, choice in enumerate(choices, 1)
        }
        selections = "".join(
            f"<Selection>{tag}<Text>{xml_text(c)}</Text></Selection>" for c, tag in tags.items()
        )
        most, style = (len(tags), "checkbox") if len(right) > 1 else (1, "radiobutton")
        form += (
            f"<Question>{identifier}<IsRequired>true</IsRequired>"
            f"<QuestionContent><Text>{xml_text(text)}</Text></QuestionContent><AnswerSpecification>"
            f"<SelectionAnswer><MaxSelectionCount>{most}</MaxSelectionCount>"
            f"<StyleSuggestion>{style}</StyleSuggestion><Selections>{selections}</Selections>"
            "</SelectionAnswer></AnswerSpecification></Question>"
        )
        key += (
            f"<Question>{identifier}<AnswerOption>{''.join(tags[choice] for choice in right)}"
            "<AnswerScore>1</AnswerScore></AnswerOption></Question>"
        )
    return (
        f'<QuestionForm xmlns="{SCHEMAS}/2017-11-06/QuestionForm.xsd">{form}</QuestionForm>',
        f'<AnswerKey xmlns="{SCHEMAS}/2005-10-01/AnswerKey.xsd">{key}<QualificationValueMapping>'
        f"<PercentageMapping><MaximumSummedScore>{len(questions)}</MaximumSummedScore></PercentageMapping>"
        "</QualificationValueMapping></AnswerKey>",
    )
