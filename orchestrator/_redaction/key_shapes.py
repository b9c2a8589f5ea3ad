"""Text that looks like a well-known kind of key."""

import re

# In JSON text, the n of an escaped line end is not part of the next word.
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
KEY_SHAPES = re.compile(
    rf"(?=[srAghnxe]){_WORD_START}(?:"
    r"[sr]k[-_](?=[\w-]{0,200}\d)[\w-]{16,}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}"
    r"|(?:gh[pousr]_|github_pat_|glpat-|hf_|gsk_|xai-|npm_)(?=[\w-]{0,200}[\dA-Z])[\w-]{20,}"
    r"|xox[abprs]-[\w-]{10,}"
    r"|AIza[\w-]{35}"
    r"|eyJ[\w-]{8,2000}\.eyJ[\w-]{8,8000}\.[\w-]{8,}"
    r")|(?<=Bearer )(?=[\w.~+/-]{0,200}\d)[\w.~+/-]{20,}=*"
    r"|-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[\w\s+/=\\]*(?:-----END [A-Z ]{0,30}PRIVATE KEY-----)?",
    re.ASCII,
)
