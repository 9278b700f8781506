from jumar._bench.export import write_csv
from jumar._bench.leaderboard import leaderboard
from jumar._bench.plan import plan_cells
from jumar._bench.row import Row
from jumar._bench.scale import Scale
