# Prints the score that Harbor's verifier left, as a line of JSON. `name` is the metric.

function read(file,    line, text) {
    while ((getline line < file) > 0) text = text " " line
    return text
}

function value(key,    found) {
    if (!match(json, "\"" key "\"[ \t]*:[ \t]*-?[0-9][0-9.eE+-]*")) return ""
    found = substr(json, RSTART, RLENGTH)
    sub(/.*:[ \t]*/, "", found)
    return found
}

function fail(why) {
    gsub(/["\\\t\r]/, "", why)
    printf "{\"%s\": 0, \"error\": \"%s\"}\n", name, substr(why, 1, 400)
    exit
}

BEGIN {
    json = read("/logs/verifier/reward.json")
    if (json == "") json = "\"reward\":" read("/logs/verifier/reward.txt")
    if (value("reward") == "" && value(name) == "") fail("The verifier left no reward.")
    score = value(name)
    if (score == "") score = value("metric")
    if (score == "") score = value("score")
    if (name != "reward") {
        if (score == "" || json ~ /"correctness"[ \t]*:[ \t]*false/) fail("The verifier says:" json)
        # A failed run may still leave a number, and that may look like the best of all.
        sound = json ~ /"correctness"[ \t]*:[ \t]*true/
        if (!sound && value("reward") + 0 == 0 && sign * (score - baseline) > 0)
            fail("The verifier gave no reward:" json)
    }
    printf "{\"%s\": %.15g}\n", name, score
}
