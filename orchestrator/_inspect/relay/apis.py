"""The APIs in which a program can ask for a model's reply."""

from enum import Enum


class Api(Enum):
    """A provider's format for requests and replies."""

    MESSAGES = "Anthropic Messages"
    RESPONSES = "OpenAI Responses"
    CHAT = "Chat Completions"
    GOOGLE = "Google generateContent"
