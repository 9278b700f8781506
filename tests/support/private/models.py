from jumar._models import address, client
from jumar._models.address import Address
from jumar._models.client import Route
from jumar._models.gateway import relay, server
from jumar._models.gateway.server import Gateway
from jumar._models.prices import FlatPrice
