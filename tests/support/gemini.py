"""Real Gemini CLI, talking to the scripted model. Only for tests marked `offline`."""

import json
from pathlib import Path

from tests.support.offline import assert_offline
from tests.support.programs import require


def gemini_env(model):
    """Also writes the user's settings. They name a model, or it would ask one which model to use."""
    require("gemini")
    assert_offline()
    settings = Path.home() / ".gemini" / "settings.json"
    settings.parent.mkdir(exist_ok=True)
    values = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False, "maxAttempts": 1},
        "model": {"name": "gemini-2.5-pro"},
    }
    settings.write_text(json.dumps(values))
    return {"GEMINI_API_KEY": "scripted-key", "GOOGLE_GEMINI_BASE_URL": model.origin}
