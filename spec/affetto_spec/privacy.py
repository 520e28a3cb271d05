"""Every process that Affetto starts has these variables, which stop libraries from reporting."""

NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
