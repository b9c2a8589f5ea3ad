from orchestrator._redaction.model_settings import model_credentials, recorded_settings

ADDRESS = "https://me:p%40ssword1@example.com:8443/v1?sig=signature1&version=2026-01-01"
ARGS = {"api_key": "none", "auth_token": "long-enough", "extra_headers": {}, "max_tokens": 5}


def test_credentials_are_found_in_each_form_but_placeholders_are_not():
    assert model_credentials(ADDRESS, ARGS) == {
        "p%40ssword1",
        "p@ssword1",
        "bWU6cEBzc3dvcmQx",
        "signature1",
        "long-enough",
    }


def test_recorded_settings_leave_out_all_that_could_hold_a_credential():
    assert recorded_settings(ADDRESS, ARGS, {"temperature": 0.5}) == {
        "api_key": "(not recorded)",
        "auth_token": "(not recorded)",
        "extra_headers": "(not recorded)",
        "max_tokens": 5,
        "temperature": 0.5,
        "base_url": "https://example.com:8443/v1",
    }
