from tests.support.sandbox import either_shop, shop  # noqa: F401
