"""Each provider as one of pydantic-ai's models. Slow to import, so imported only when used.

Every key is handed over. An SDK that had none would look for one, also at a metadata address.
"""

import os
from collections.abc import Callable
from typing import Any

import httpx2
from pydantic_ai.models import Model

from jumar._kernel.errors import InputError
from jumar._models.address import Address, aws_region
from jumar._models.connection import TIMEOUT

Http = httpx2.AsyncClient


def model_at(address: Address, http: Http) -> Model:
    openai = address.provider == "azure" or (address.provider == "openai" and address.is_official)
    return (_responses if openai else _MODELS.get(address.provider, _chat))(address, http)


def _access(address: Address, http: Http) -> dict[str, Any]:
    return {"api_key": address.key(), "base_url": address.url, "http_client": http}


def _responses(address: Address, http: Http) -> Model:
    """Some of OpenAI's models answer only there."""
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.azure import AzureProvider
    from pydantic_ai.providers.openai import OpenAIProvider

    if address.provider == "openai":
        return OpenAIResponsesModel(address.name, provider=OpenAIProvider(**_access(address, http)))
    azure = AzureProvider(azure_endpoint=address.url, api_key=address.key(), http_client=http)
    return OpenAIResponsesModel(address.name, provider=azure)


def _chat(address: Address, http: Http) -> Model:
    from pydantic_ai.providers.openai import OpenAIProvider
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    from jumar._models.chat import ChatModel

    if address.provider == "openai":
        return ChatModel.at(address.name, OpenAIProvider(**_access(address, http)))
    return ChatModel.at(address.name, OpenAICompatibleProvider("server", **_access(address, http)))


def _openrouter(address: Address, http: Http) -> Model:
    from pydantic_ai.models.openrouter import OpenRouterModel
    from pydantic_ai.providers.openrouter import OpenRouterProvider

    if "/" not in address.name:
        raise InputError(
            f"OpenRouter's names have two parts, as in openrouter:maker/{address.name}."
        )
    return OpenRouterModel(address.name, provider=OpenRouterProvider(**_access(address, http)))


def _anthropic(address: Address, http: Http) -> Model:
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    return AnthropicModel(address.name, provider=AnthropicProvider(**_access(address, http)))


def _google(address: Address, http: Http) -> Model:
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    return GoogleModel(address.name, provider=GoogleProvider(**_access(address, http)))


def _vertex(address: Address, http: Http) -> Model:
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google_cloud import GoogleCloudProvider

    access = _access(address, http)
    if address.key_variable == "GOOGLE_APPLICATION_CREDENTIALS" and access["api_key"] != "no-key":
        credentials = _google_credentials(access.pop("api_key"))
        project = os.environ.get("GOOGLE_CLOUD_PROJECT") or getattr(credentials, "project_id", None)
        if not project:
            raise InputError(f"{address} needs a project: export GOOGLE_CLOUD_PROJECT=...")
        location = os.environ.get("GOOGLE_CLOUD_LOCATION") or "global"
        access |= {"credentials": credentials, "project": project, "location": location}
        access |= {"base_url": None} if address.is_official else {}  # it follows from the location
    return GoogleModel(address.name, provider=GoogleCloudProvider(**access))


def _google_credentials(path: str) -> Any:
    """Of the two kinds that hold their own key. The others fetch one from a metadata address."""
    from google.oauth2 import credentials, service_account

    try:
        try:
            return service_account.Credentials.from_service_account_file(path)  # type: ignore[no-untyped-call]
        except ValueError:
            return credentials.Credentials.from_authorized_user_file(path)  # type: ignore[no-untyped-call]
    except (OSError, ValueError):
        raise InputError(
            "GOOGLE_APPLICATION_CREDENTIALS must name a service account's key file, or the file "
            "that `gcloud auth application-default login` writes."
        ) from None


def _bedrock(address: Address, http: Http) -> Model:
    try:
        import boto3
        import botocore.config
    except ImportError:
        raise InputError('Bedrock needs an extra: uv tool install ".[bedrock]"') from None
    from pydantic_ai.models.bedrock import BedrockConverseModel
    from pydantic_ai.providers.bedrock import BedrockProvider

    signs, key = address.key_variable == "AWS_SECRET_ACCESS_KEY", address.key()
    if signs and not os.environ.get("AWS_ACCESS_KEY_ID"):
        raise InputError("AWS_SECRET_ACCESS_KEY needs AWS_ACCESS_KEY_ID beside it.")
    config = botocore.config.Config(
        signature_version="v4" if signs else botocore.UNSIGNED,
        defaults_mode="legacy",  # `auto` asks the metadata address for its region
        retries={"total_max_attempts": 1},
        connect_timeout=TIMEOUT.connect,
        read_timeout=TIMEOUT.read,
        max_pool_connections=128,
        proxies={} if address.is_local else None,
    )
    client = boto3.Session(
        aws_access_key_id=os.environ["AWS_ACCESS_KEY_ID"] if signs else "none",
        aws_secret_access_key=key if signs else "none",
        aws_session_token=os.environ.get("AWS_SESSION_TOKEN") if signs else None,
    ).client("bedrock-runtime", aws_region(), endpoint_url=address.url, config=config)

    def authorise(request: Any, **_: Any) -> None:
        request.headers["Authorization"] = f"Bearer {key}"

    if not signs:
        client.meta.events.register("before-send", authorise)
    return BedrockConverseModel(address.name, provider=BedrockProvider(bedrock_client=client))


_MODELS: dict[str | None, Callable[[Address, Http], Model]] = {
    "anthropic": _anthropic,
    "google": _google,
    "vertex": _vertex,
    "bedrock": _bedrock,
    "openrouter": _openrouter,
}
