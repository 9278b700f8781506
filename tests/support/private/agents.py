from jumar._kernel.constants.knobs import find_knobs
from jumar._kernel.constants.space import search_space
