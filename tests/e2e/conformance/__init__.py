"""One suite that every database must pass."""

import pytest

pytest.register_assert_rewrite("conformance.support")
