"""Who is calling, and what they may do."""

import functools
import time

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from bot.standin.model import Repository, Token, World
from bot.standin.routing import ApiError

_LEVELS = ("none", "read", "write", "admin")
_ROLE_LEVELS = {"triage": "read", "maintain": "write"}


@functools.cache
def rsa_key(name: str) -> rsa.RSAPrivateKey:
    """Making a key is slow, so a process has one of each name."""
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def private_key_pem() -> str:
    form = serialization.PrivateFormat.TraditionalOpenSSL
    return rsa_key("app").private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()).decode()


def check_jwt(world: World, authorization: str) -> None:
    scheme, _, text = authorization.partition(" ")
    try:
        claims = jwt.decode(text, rsa_key("app").public_key(), ["RS256"], options={"require": ["exp", "iat", "iss"]})
    except jwt.InvalidTokenError:
        claims = None
    if claims is None or scheme.lower() != "bearer":
        raise ApiError(401, "A JSON web token could not be decoded")
    if claims["iss"] != world.app_id:
        raise ApiError(401, "The JSON web token's issuer is not this App")
    if claims["exp"] > time.time() + 600:
        raise ApiError(401, "'Expiration time' claim ('exp') is too far in the future")


def find_token(world: World, text: str) -> Token:
    token = world.tokens.get(text)
    if token is None or token.expires_at <= time.time():
        raise ApiError(401, "Bad credentials")
    return token


def level_of(role: str) -> str:
    return _ROLE_LEVELS.get(role, role)


def includes(level: str, wanted: str) -> bool:
    return _LEVELS.index(level) >= _LEVELS.index(wanted)


def covers(token: Token, repo: Repository) -> bool:
    if token.installation is None:
        return repo.role(token.login) != "none"
    return token.installation == repo.installation and (token.repository_ids is None or repo.id in token.repository_ids)


def check_permission(token: Token | None, repo: Repository, needs: str) -> None:
    """`needs` lists permissions such as "issues:write", of which one is enough."""
    wanted = dict(need.split(":") for need in needs.split())
    if token is None or not covers(token, repo):
        if repo.private:
            raise ApiError(404)
        allowed = "read" in wanted.values()
    elif token.installation is None:
        allowed = any(includes(level_of(repo.role(token.login)), level) for level in wanted.values())
    else:
        allowed = any(includes(token.permissions.get(name, "none"), level) for name, level in wanted.items())
    if not allowed:
        raise (
            ApiError(403, "Resource not accessible by integration")
            if token
            else ApiError(401, "Requires authentication")
        )
