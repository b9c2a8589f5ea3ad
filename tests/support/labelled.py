"""Texts with the answer that each should get, as parameters of a test."""


def cases(yes, no):
    return [(text, True) for text in yes] + [(text, False) for text in no]


def lines(block):
    return [line.strip() for line in block.strip().splitlines()]
