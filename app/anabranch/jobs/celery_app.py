"""The Celery application, configured from ANABRANCH_BROKER alone. Only the `server` extra can import this."""

from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, urlencode

from celery import Celery
from celery.loaders.app import AppLoader
from kombu import pools

_TLS_DEFAULTS = {"ssl_cert_reqs": "required", "ssl_check_hostname": "true"}


class _IsolatedLoader(AppLoader):
    def read_configuration(self, env: str = "") -> None:
        """Do not import the module that CELERY_CONFIG_MODULE names."""


class _IsolatedCelery(Celery):
    """Ignores CELERY_BROKER_URL and related variables, which another application may have set."""

    def connection_for_read(self, url: str | None = None, **options: Any) -> Any:
        return super().connection_for_read(self.conf.anabranch_broker_url, **options)

    def connection_for_write(self, url: str | None = None, **options: Any) -> Any:
        return super().connection_for_write(self.conf.anabranch_broker_url, **options)

    def discard_connections(self) -> None:
        """Drop this broker's connections from kombu's process-wide pools. Use a new app afterwards."""
        connection = self.connection_for_write()
        for group in (pools.producers, pools.connections):
            with suppress(KeyError):
                del group[connection]


def create_celery_app(url: str) -> Celery:
    app = _IsolatedCelery(
        "anabranch", broker=url, backend="disabled", loader=_IsolatedLoader, set_as_current=False
    )
    app.conf.update(
        anabranch_broker_url=_require_certificate(url),
        task_default_queue="anabranch",
        task_ignore_result=True,
        task_publish_retry=False,
        # Without timeouts, publishing to an unreachable Redis blocks indefinitely.
        broker_transport_options={"socket_timeout": 5, "socket_connect_timeout": 2, "max_retries": 0},
    )
    return app


def _require_certificate(url: str) -> str:
    """Return a rediss:// `url` with certificate and host name checks on, unless its query sets them."""
    if not url.startswith("rediss://"):
        return url
    address, _, query = url.partition("?")
    options = dict(parse_qsl(query))
    if options.get("ssl_cert_reqs", "").lower() in ("none", "cert_none"):
        return url
    return f"{address}?{urlencode(_TLS_DEFAULTS | options)}"
