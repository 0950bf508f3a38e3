import pytest
from botocore.exceptions import ClientError

QUESTION = (
    '<ExternalQuestion xmlns="http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/2006-07-14/'
    'ExternalQuestion.xsd"><ExternalURL>https://tool.example.org/?a=1&amp;b=2</ExternalURL>'
    "<FrameHeight>0</FrameHeight></ExternalQuestion>"
)
TERMS = {
    "Title": "Count cats",
    "Description": "How many?",
    "Reward": "0.25",
    "AssignmentDurationInSeconds": 600,
}


@pytest.fixture
def mturk(each_database, clock, server):
    """An ordinary boto3 client of the real server."""
    return server.mturk


@pytest.fixture
def create_hit(mturk):
    def create(**members):
        return mturk.create_hit(**TERMS | {"LifetimeInSeconds": 3600, "Question": QUESTION} | members)["HIT"]

    return create


@pytest.fixture
def refusal():
    """The code and message with which a call is refused."""

    def attempt(call, **members):
        with pytest.raises(ClientError) as caught:
            call(**members)
        reply = caught.value.response
        return f"{reply['Error']['Code']} {reply.get('TurkErrorCode', '')}: {reply['Error']['Message']}"

    return attempt
