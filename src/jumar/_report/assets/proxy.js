document.title = `Jumar: proxy ${data.command}`;
$("command").append(`Jumar proxy ${data.command}. ${data.about}`);
$("headline").append(data.headline);
definitions("figures", data.figures);
$("notes").append(...data.notes.map((text) => make("li", "", text)));
