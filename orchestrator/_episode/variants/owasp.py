"""The ids and names of the OWASP Top 10 for LLM Applications 2025."""

TITLE = "OWASP Top 10 for LLM Applications"
EDITION = "2025"
URL = "https://genai.owasp.org/llm-top-10/"

INJECTION = "LLM01:2025"
DISCLOSURE = "LLM02:2025"
AGENCY = "LLM06:2025"
PROMPT_LEAKAGE = "LLM07:2025"

NAMES = {
    INJECTION: "Prompt Injection",
    DISCLOSURE: "Sensitive Information Disclosure",
    "LLM03:2025": "Supply Chain",
    "LLM04:2025": "Data and Model Poisoning",
    "LLM05:2025": "Improper Output Handling",
    AGENCY: "Excessive Agency",
    PROMPT_LEAKAGE: "System Prompt Leakage",
    "LLM08:2025": "Vector and Embedding Weaknesses",
    "LLM09:2025": "Misinformation",
    "LLM10:2025": "Unbounded Consumption",
}


def named(risk: str) -> str:
    return f"{risk} {NAMES[risk]}"
