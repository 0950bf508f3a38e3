"""MTurk's question and answer documents."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

SCHEMAS = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas"
MAX_DOCUMENT_BYTES = 65_535
QUESTION_BODIES = {"HTMLQuestion": "HTMLContent", "ExternalQuestion": "ExternalURL"}
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
FOUR_BYTE = re.compile("[\U00010000-\U0010ffff]")
ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"})


@dataclass(frozen=True)
class Question:
    kind: str
    """HTMLQuestion, ExternalQuestion or QuestionForm."""
    body: str
    """The page, the URL, or the whole QuestionForm document."""
    frame_height: int


def parse_xml(document: str) -> Element:
    """The document's root, with namespaces removed from every tag."""
    try:
        root: Element = fromstring(document.strip(), forbid_dtd=True)
    except (ParseError, DefusedXmlException, UnicodeError) as error:
        raise ValueError(f"it is not well-formed XML ({error})") from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def xml_text(text: str) -> str:
    """Text as ASCII element content. Characters that XML cannot hold become U+FFFD."""
    return NOT_XML.sub("\ufffd", text).translate(ESCAPES).encode("ascii", "xmlcharrefreplace").decode()


def check_size(document: str) -> None:
    if (size := len(document.encode(errors="replace"))) > MAX_DOCUMENT_BYTES:
        raise ValueError(f"it takes {size:,} bytes, and the limit is {MAX_DOCUMENT_BYTES:,}")


def html_question(page: str) -> str:
    if illegal := NOT_XML.search(page):
        raise ValueError(f"it holds the control character U+{ord(illegal[0]):04X}")
    content = page.replace("]]>", "]]]]><![CDATA[>")
    # MTurk's API refused four-byte characters. A reference between two CDATA sections reads the same.
    content = FOUR_BYTE.sub(lambda found: f"]]>&#{ord(found[0])};<![CDATA[", content)
    document = (
        f'<HTMLQuestion xmlns="{SCHEMAS}/2011-11-11/HTMLQuestion.xsd">'
        f"<HTMLContent><![CDATA[{content}]]></HTMLContent><FrameHeight>0</FrameHeight></HTMLQuestion>"
    )
    check_size(document)
    return document


def read_question(document: str) -> Question:
    check_size(document)
    root = parse_xml(document)
    if root.tag == "QuestionForm":
        return Question(root.tag, document, 0)
    if root.tag not in QUESTION_BODIES:
        raise ValueError(f"its root is <{root.tag}>, not HTMLQuestion, ExternalQuestion or QuestionForm")
    body = (root.findtext(QUESTION_BODIES[root.tag]) or "").strip()
    height = (root.findtext("FrameHeight") or "").strip()
    if not body or not re.fullmatch("[0-9]{1,9}", height):
        raise ValueError(f"it needs {QUESTION_BODIES[root.tag]} and a whole-number FrameHeight")
    return Question(root.tag, body, int(height))


def write_answers(fields: Mapping[str, str | list[str]]) -> str:
    """QuestionFormAnswers. A list is the choices made in a selection question."""

    def content(value: str | list[str]) -> str:
        if isinstance(value, str):
            return f"<FreeText>{xml_text(value)}</FreeText>"
        return "".join(f"<SelectionIdentifier>{xml_text(choice)}</SelectionIdentifier>" for choice in value)

    answers = "".join(
        f"<Answer><QuestionIdentifier>{xml_text(name)}</QuestionIdentifier>{content(value)}</Answer>"
        for name, value in fields.items()
    )
    return (
        '<?xml version="1.0" encoding="ASCII"?>'
        f'<QuestionFormAnswers xmlns="{SCHEMAS}/2005-10-01/QuestionFormAnswers.xsd">'
        f"{answers}</QuestionFormAnswers>"
    )


def read_answers(document: str) -> dict[str, str]:
    """Each field's value; several values are joined by `|`, as in results files."""
    fields: dict[str, list[str]] = {}
    for answer in parse_xml(document).iter("Answer") if document.strip() else ():
        values = [child.text or "" for child in answer if child.tag != "QuestionIdentifier"]
        fields.setdefault(answer.findtext("QuestionIdentifier") or "", []).extend(values)
    return {name: "|".join(values) for name, values in fields.items()}
