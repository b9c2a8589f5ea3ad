"""A run's safety findings, and what it leaves untested. The page to sign and SARIF both show them."""
