"""A made-up subscription for real Codex or Claude Code, whose refresh tokens are spent by use.

Only for tests marked `offline`. Claude Code cannot be given another address for its tokens, so the server also
poses as its HTTPS proxy. It answers everything itself.
"""

import base64
import json
import ssl
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support.claude import claude_env
from tests.support.model import PATIENCE, fails
from tests.support.offline import assert_offline
from tests.support.programs import require

DAY = 86400
_FILES = {"claude": ".claude/.credentials.json", "codex": ".codex/auth.json"}


class Subscription:
    """`presented` lists each refresh token that was sent. Clear `answering` to hold answers back."""

    def __init__(self, name, model, folder):
        assert_offline()
        self.name, self.file = name, Path.home() / _FILES[name]
        self.presented, self.generation, self.lapsed = [], 0, False
        self.answering, self._guard = threading.Event(), threading.Lock()
        self.answering.set()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.subscription = self
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        self.file.parent.mkdir(exist_ok=True)
        origin = f"http://127.0.0.1:{self._server.server_port}"
        self.env = self._claude(model, origin, folder) if name == "claude" else self._codex(model, origin)
        self.save(lasting=-DAY)

    def close(self):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def is_saved(self):
        """Whether the user's file holds the one refresh token that still works."""
        return f'"refresh-{self.generation}"' in self.file.read_text()

    def save(self, lasting):
        """Puts the newest tokens in the user's file by renaming, as both programs do."""
        access, refresh = self._access_token(lasting), f"refresh-{self.generation}"
        if self.name == "claude":
            tokens = {"accessToken": access, "refreshToken": refresh, "scopes": ["user:inference"]}
            login = {"claudeAiOauth": {**tokens, "expiresAt": int(time.time() + lasting) * 1000}}
        else:
            tokens = {
                "access_token": access,
                "id_token": access,
                "refresh_token": refresh,
                "account_id": "me",
            }
            login = {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": "2020-01-01T00:00:00Z"}
        draft = self.file.with_name("draft")
        draft.write_text(json.dumps(login))
        draft.replace(self.file)

    def refresh_outside(self):
        self.spend(f"refresh-{self.generation}")
        self.save(lasting=DAY)

    def spend(self, token):
        with self._guard:
            self.presented.append(token)
            if self.lapsed or token != f"refresh-{self.generation}":
                return None
            self.generation += 1
            access, refresh = self._access_token(DAY), f"refresh-{self.generation}"
        tokens = {"access_token": access, "id_token": access, "refresh_token": refresh}
        return {**tokens, "expires_in": DAY, "scope": "user:inference"}

    def guarding(self, reply):
        """A step of the model that is given only for the newest access token, while that lasts."""

        def step(request):
            payload = request.authorization.partition(".")[2].partition(".")[0]
            claims = json.loads(base64.urlsafe_b64decode(payload + "==") or "{}")
            is_good = claims.get("generation") == self.generation and claims["exp"] > time.time()
            return reply if is_good else fails(401, "OAuth token has expired.", type="authentication_error")

        return step

    def _access_token(self, lasting):
        account = {"chatgpt_plan_type": "plus", "chatgpt_account_id": "me", "chatgpt_user_id": "dev"}
        claims = {
            "exp": int(time.time() + lasting),
            "generation": self.generation,
            "email": "dev@example.com",
        }
        parts = ({"alg": "none"}, {**claims, "https://api.openai.com/auth": account}, "unsigned")
        return ".".join(base64.urlsafe_b64encode(json.dumps(p).encode()).decode().rstrip("=") for p in parts)

    def _codex(self, model, origin):
        require("codex-acp")
        self.file.with_name("config.toml").write_text(f"""\
model = "gpt-5.5"
model_provider = "scripted"
chatgpt_base_url = "{origin}/backend"
features.enable_request_compression = false

[model_providers.scripted]
name = "Scripted"
base_url = "{model.origin}/v1"
requires_openai_auth = true
wire_api = "responses"
""")
        return {"CODEX_REFRESH_TOKEN_URL_OVERRIDE": f"{origin}/oauth/token"}

    def _claude(self, model, origin, folder):
        key, certificate = folder / "key.pem", folder / "certificate.pem"
        names = "subjectAltName=DNS:platform.claude.com,DNS:api.anthropic.com"
        request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test", "-addext", names]
        files = ["-keyout", key, "-out", certificate]
        subprocess.run([require("openssl"), *request, *files], check=True, capture_output=True)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(certificate, key)
        env = {name: value for name, value in claude_env(model).items() if name != "ANTHROPIC_API_KEY"}
        return {
            **env,
            "HTTPS_PROXY": origin,
            "NO_PROXY": "127.0.0.1",
            "NODE_EXTRA_CA_CERTS": str(certificate),
        }


class _Handler(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        with suppress(OSError):  # the program went away
            secured = self.server.subscription.tls.wrap_socket(self.connection, server_side=True)
            _Handler(secured, self.client_address, self.server)
            secured.close()

    def do_GET(self):
        self._answer(404, {})

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not self.path.endswith("/oauth/token"):
            return self._answer(404, {})
        subscription = self.server.subscription
        tokens = subscription.spend(json.loads(body)["refresh_token"])
        subscription.answering.wait(PATIENCE)
        return self._answer(200, tokens) if tokens else self._answer(400, {"error": "invalid_grant"})

    def _answer(self, status, values):
        body = json.dumps(values).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        """Stay quiet: tests read `Subscription.presented`."""
