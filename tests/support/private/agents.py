from jumar._agents.tuner.knobs import find_knobs
