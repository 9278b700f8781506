from jumar._report import exports
from jumar._report import page as report_page
from jumar._report.page import assemble, page
from jumar._report.view import Viewer
