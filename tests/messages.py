"""Check that a closing message holds no figure but those that a test has worked out."""

import re


def unexplained(findings, phrases):
    """The sentences that still hold a number once these phrases are taken out."""
    sentences = [findings.headline, *findings.details]
    for phrase in phrases:
        whole = re.compile(rf"(?<![\d.,]){re.escape(phrase)}(?![.,]?\d)")
        sentences = [whole.sub("", sentence) for sentence in sentences]
    return [sentence for sentence in sentences if re.search(r"\d", sentence)]
