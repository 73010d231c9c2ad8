"""An engine called as a transport calls it: plain JSON in, plain JSON out."""

import json

from clew.model.access import owner


def plain_call(engine):
    def call(operation, payload):
        answer = engine.call(operation, json.loads(json.dumps(payload)), owner())
        if operation == "export":
            return [line.model_dump(mode="json") for line in answer]
        return answer.model_dump(mode="json")

    return call
