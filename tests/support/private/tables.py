from jumar._tables import csv
