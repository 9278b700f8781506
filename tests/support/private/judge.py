from jumar._judge.sides import sides_of
