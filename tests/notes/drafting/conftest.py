from tests.support.drafts import release

__all__ = ["release"]
