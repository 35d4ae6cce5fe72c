"""An outside check for Patchbay that has Presidio find personal data.

It refuses arguments that hold any, and replaces it in results and errors, as with <EMAIL_ADDRESS>.

    CHECK_SECRET=whsec_... python check.py [--port 7430] [--model en_core_web_sm]
"""

import argparse
import json
import os
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import spacy
import tldextract
from presidio_analyzer import AnalyzerEngine, RecognizerResult
from presidio_analyzer.nlp_engine import SpacyNlpEngine
from presidio_anonymizer import AnonymizerEngine
from presidio_anonymizer.entities import RecognizerResult as Finding
from standardwebhooks import Webhook, WebhookVerificationError

type JSON = None | bool | int | float | str | list[JSON] | dict[str, JSON]

# PERSON needs a model. Patterns and checksums find the others.
ENTITIES = ["PERSON", "EMAIL_ADDRESS", "PHONE_NUMBER", "CREDIT_CARD", "IBAN_CODE", "US_SSN"]
LEAST_SCORE = 0.4
# These members of a result hold what is written for people. The others say how to read it, or are base64.
PROSE = {"text", "message", "title", "description", "values", "structuredContent"}

# Presidio looks up an address's domain with this, which would otherwise download its list of suffixes.
tldextract.tldextract.TLD_EXTRACTOR = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)


def map_strings(value: JSON, change: Callable[[str], str], everywhere: bool) -> JSON:
    """Passes strings through change: all of them, or only those within the members of PROSE."""
    match value:
        case str() if everywhere:
            return change(value)
        case list():
            return [map_strings(item, change, everywhere) for item in value]
        case dict():
            return {name: map_strings(member, change, everywhere or name in PROSE) for name, member in value.items()}
        case _:
            return value


def holds_placeholder(value: JSON) -> bool:
    text = json.dumps(value)
    return any(f"<{entity}>" in text for entity in ENTITIES)


class Judge:
    def __init__(self, model: str | None) -> None:
        engine = SpacyNlpEngine()
        # Presidio's own loader would download a large model.
        engine.nlp = {"en": spacy.load(model) if model else spacy.blank("en")}  # type: ignore[assignment]
        self.analyzer = AnalyzerEngine(nlp_engine=engine)
        self.anonymizer = AnonymizerEngine()  # type: ignore[no-untyped-call]

    def find(self, text: str) -> list[RecognizerResult]:
        return self.analyzer.analyze(text, language="en", entities=ENTITIES, score_threshold=LEAST_SCORE)

    def verdict(self, question: dict[str, JSON]) -> dict[str, JSON]:
        subject = str(question["type"])
        kinds: set[str] = set()

        def anonymize(text: str) -> str:
            findings = [Finding(found.entity_type, found.start, found.end, found.score) for found in self.find(text)]
            kinds.update(finding.entity_type for finding in findings)
            return str(self.anonymizer.anonymize(text, findings).text)

        # A model may write back what it has read, and a placeholder would overwrite the real value.
        if subject == "arguments" and holds_placeholder(question.get(subject)):
            return {"action": "refuse", "reason": "its arguments hold a placeholder such as <EMAIL_ADDRESS>"}

        changed = map_strings(question.get(subject), anonymize, everywhere=subject != "result")
        if not kinds:
            return {"action": "pass"}
        # Changed arguments could overwrite real data too.
        if subject == "arguments":
            return {"action": "refuse", "reason": "its arguments hold personal data: " + ", ".join(sorted(kinds))}
        return {"action": "change", subject: changed}


def handler_for(judge: Judge, webhook: Webhook) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            try:
                question = webhook.verify(body, dict(self.headers))
            except WebhookVerificationError:
                self.send_error(HTTPStatus.UNAUTHORIZED)
                return
            answer = json.dumps(judge.verdict(question)).encode()
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

    return Handler


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=7430)
    parser.add_argument("--model", help="a spaCy model, by name or path, with which people's names are found too")
    options = parser.parse_args()
    webhook = Webhook(os.environ["CHECK_SECRET"])
    server = ThreadingHTTPServer(("127.0.0.1", options.port), handler_for(Judge(options.model), webhook))
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
