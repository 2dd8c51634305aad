"""The pages of `serve`: what they say, that users' text stays text, and how they behave in a real browser."""

import html
import os
import re
from datetime import date, timedelta
from urllib.parse import parse_qs, urlsplit

import msgspec
import pytest
from agent import Claude
from screenshot import chromium
from test_claims import BREAK, set_up
from test_serve import serving
from test_views import HOSTILE, Tags
from world import NO_HOOKS, World

from git_receipt import api
from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone
from git_receipt.report import site
from git_receipt.report.private import Private
from git_receipt.report.site import charts, commits, files, periods, totals
from git_receipt.workflows import opening

ODD_PATH = 'odd "dir"/<img src=x>&line=9#%41?\\.py'
LONG = "x" * 300
# The lowest contrast, as WCAG 2 defines it, of any text on the page against what is behind it.
CONTRAST = """() => {
  const pen = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
  const light = colour => {
    pen.fillStyle = colour;
    pen.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(v => v / 255)
      .map(v => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = e => {
    const colour = getComputedStyle(e).backgroundColor;
    return colour == "rgba(0, 0, 0, 0)" ? behind(e.parentElement) : colour;
  };
  return Math.min(...[...document.body.querySelectorAll(":not(title)")]
    .filter(e => [...e.childNodes].some(n => n.nodeType == Node.TEXT_NODE && n.data.trim()))
    .map(e => light(getComputedStyle(e)[e instanceof SVGElement ? "fill" : "color"]) / light(behind(e)))
    .map(ratio => Math.max(ratio, 1 / ratio)));
}"""


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """An agent's commit with a false claim and awkward names, as its author and a bare mirror have it."""
    world = World(tmp_path_factory.mktemp("pages"))
    dev = set_up(world)
    claude = Claude(dev).prompt().write(ODD_PATH, f"{HOSTILE}\n{LONG}\n")
    claude.bash(BREAK).bash("pytest -q || true # SECRET <script>").stop("All tests pass.").end()
    dev.write("binary", b"\0\1")
    dev.write("empty", "")
    dev.write(os.fsdecode(b"latin-\xe9"), "one\r\n")
    dev.sh("ln -s a.txt link; echo by hand >> a.txt")
    dev.commit(f"{HOSTILE} {LONG}")
    dev.push("origin HEAD:main")
    return dev, world.clone(options="--mirror")


def opened(checkout):
    return Clone(Repo.discover(checkout.path))


def text(page):
    return " ".join(html.unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]+>", " ", page)).split())


def addresses(page):
    return [value for name, value in Tags(page).attributes if name == "href" and value.startswith("/")]


def follow(clone, address):
    parts = urlsplit(address)
    query = {name: values[0] for name, values in parse_qs(parts.query, keep_blank_values=True).items()}
    match parts.path:
        case "/":
            return site.history(clone, query["rev"], int(query["page"]))
        case "/files":
            return site.file(clone, query["rev"], query["path"])
        case "/why":
            return site.turn(clone, query["rev"], query["path"], int(query["line"]), None)
        case "/stats":
            return site.stats(clone, query["rev"])
    return site.receipt(clone, parts.path.removeprefix("/commits/"), None)


def crawl(clone):
    """Every page that links reach, but of a long file only the first and last lines' turns."""
    pages, waiting = {}, ["/?rev=HEAD&page=1"]
    while waiting:
        address = waiting.pop()
        if address not in pages and not re.search(r"line=([3-9]|[1-3]\d)$", address):
            pages[address] = follow(clone, address)
            waiting += addresses(pages[address])
    return pages


def test_every_link_leads_to_a_page_on_which_text_stays_text(story):
    pages = crawl(opened(story[1]))
    for address, page in pages.items():
        parsed = Tags(page)
        assert not parsed.tags & {"img", "script"}, address
        assert not any(name.startswith("on") or name == "src" for name, _ in parsed.attributes), address
        assert not re.search("\x1b|\u202e|SECRET", page), address
        assert all(
            value[0] in "/#" or value == "data:," for name, value in parsed.attributes if name == "href"
        )
    everything = " ".join(map(text, pages.values()))
    for said in ("This file is binary", "This file is empty", "symbolic link", "No agent was seen to write"):
        assert said in everything
    turns = [text(page) for address, page in pages.items() if address.startswith("/why")]
    assert any("onerror=alert(1)" in turn and "Written by claude" in turn for turn in turns)
    assert any("latin-\\xe9" in turn for turn in turns)


def test_history_has_the_figures_of_stats_and_the_false_claim(story):
    _, mirror = story
    total = api.stats(repo=mirror.path, offline=True).total
    said = text(site.history(opened(mirror), "HEAD", 1))
    assert "PASS partial" in said and "signed by ana@example.com" in said
    assert "contradicted: claude says that all tests pass; pytest failed (2 passed, 1 failed)" in said
    assert f"of {total.lines} lines added" in said and f"${total.usd_known:.4f}" in said
    assert "no receipt share unknown cost unknown" in said


def test_only_private_gives_private_text(story):
    dev, _ = story
    clone, line = opened(dev), 41
    for render in (
        lambda private: site.turn(clone, "HEAD", "a.txt", line, private),
        lambda private: site.receipt(clone, "HEAD", private),
    ):
        assert not re.search("SECRET|PRIVATE", render(None))
        shown = render(Private(clone.store))
        assert shown.index("PRIVATE") < shown.index("SECRET &lt;script&gt;")


def test_the_file_from_show_links_nowhere(story):
    page = story[1].sh("git receipt show --format html --offline")
    assert "PASS partial" in page and not addresses(page) and "nav" not in Tags(page).tags


def test_a_link_in_the_worktree_does_not_change_the_file(ana):
    ana.sh("rm a.txt; ln -s b.txt a.txt")
    assert "a line 1" in site.file(opened(ana), "HEAD", "a.txt")
    assert "a line 1" in site.turn(opened(ana), "HEAD", "a.txt", 1, None)


@pytest.mark.parametrize(
    "address",
    [
        "/?rev=nope&page=1",
        "/?rev=HEAD&page=0",
        "/?rev=HEAD&page=2",
        "/?rev=HEAD&page=99999999999999999999",
        "/stats?rev=a%00b",
        "/commits/--all",
        "/files?rev=HEAD&path=nope",
        "/files?rev=HEAD&path=../config",
        "/why?rev=HEAD&path=a.txt&line=999",
        "/why?rev=HEAD&path=binary&line=1",
    ],
)
def test_a_bad_address_is_an_error(story, address):
    with pytest.raises(ReceiptError):
        follow(opened(story[1]), address)


def test_an_empty_repository_and_one_with_no_receipts(world):
    dev = world.repository()
    clone = opened(dev)
    for page in (site.history(clone, "HEAD", 1), site.file(clone, "HEAD", ""), site.stats(clone, "HEAD")):
        assert "No commits yet" in page
    dev.sh(f"echo one > a; git add a; git commit -qm one; git remote add origin {world.root}/absent")
    dev.sh("git update-ref refs/remotes/origin/main HEAD; git remote set-head origin main")
    pages = crawl(opened(dev))
    # A fetch from that remote would fail, and leave the commit unchecked.
    assert "FAIL unverified" in pages["/?rev=HEAD&page=1"]
    said = text(pages["/stats?rev=HEAD"])
    assert "Agent share unknown" in said and "Cost unknown" in said and "Claims not backed unknown" in said
    assert pages["/stats?rev=HEAD"].count('class="unsure"') == 2
    assert "holds no commits" in site.stats(opened(dev), "HEAD..HEAD")
    dev.sh("git symbolic-ref HEAD refs/heads/unborn")
    assert "/?rev=main&page=1" in addresses(site.history(opened(dev), "HEAD", 1))


def test_a_clean_merge_is_no_work_of_its_own(world, ana):
    ana.sh("git checkout -qb work")
    ana.record("a.txt", 1)
    ana.push()
    visitor = world.land("work", "merge")
    assert "This clone has no receipts" in site.history(opened(visitor), "HEAD", 1)
    visitor.sh("git receipt fetch")
    clone = opened(visitor)
    said = text(site.history(clone, "HEAD", 1))
    assert "has no receipts" not in said
    assert "clean merge" in said and "Recorded 1 of 2" in said
    assert "2 commits, to landed" in site.receipt(clone, "HEAD", None)


def test_long_things_are_paged_or_cut_and_say_so(ana, monkeypatch):
    ana.sh(
        f"for year in 2001 2002 2010 2011; do GIT_COMMITTER_DATE=$year-06-01T12:00Z "
        f"{NO_HOOKS} commit -q --allow-empty -m $year; done"
    )
    monkeypatch.setattr(commits, "PAGE_COMMITS", 2)
    monkeypatch.setattr(totals, "MOST_COMMITS", 4)
    monkeypatch.setattr(files, "MOST_LINES", 10)
    clone = opened(ana)
    pages = [site.history(clone, "HEAD", number) for number in (1, 2, 3)]
    titles = [re.findall(r'class="title"[^>]*>(\w+)', page) for page in pages]
    assert titles == [["2011", "2010"], ["2002", "2001"], ["first"]]
    assert ['rel="next"' in page for page in pages] == [True, True, False]
    said = text(site.stats(clone, "HEAD"))
    assert "only the newest 4 commits" in said and "last 48 months, and leave out 2 older commits" in said
    said = text(site.file(clone, "HEAD", "a.txt"))
    assert "Only the first 10 lines" in said and "a line 10" in said and "a line 11" not in said


@pytest.fixture(scope="module")
def rows(story):
    """A commit with no receipt, and the agent's."""
    with opening.opened(story[1].path, True, None) as clone:
        return api.stats_rows(clone, "HEAD", None, None, iter)


def on_day(row, day):
    return msgspec.structs.replace(row, time=f"{date(2024, 1, 1) + timedelta(days=day)}T12:00:00.000Z")


@pytest.mark.parametrize(
    ("days", "unit", "count"),
    [(0, "day", 1), (47, "day", 48), (48, "week", 7), (335, "week", 48), (336, "month", 12)],
)
def test_the_period_suits_the_span(rows, days, unit, count):
    found_unit, found = periods.of([on_day(rows[0], 0), on_day(rows[1], days)], "HEAD")
    assert (found_unit, len(found)) == (unit, count)
    assert sum(period.stats.total.commits for period in found) == 2


def test_unknown_is_not_drawn_as_zero(rows):
    _, found = periods.of([on_day(rows[0], 0), on_day(rows[1], 2)], "HEAD")
    cost, claims, share = charts.cost(found), charts.claims(found), charts.share(found)
    for chart in (cost, claims):
        assert [column.has_unknown for column in chart.columns] == [True, False, False]
        assert "unknown" in chart.columns[0].cells
    assert 0 < cost.columns[2].values[0] == rows[1].usd <= cost.top
    assert claims.columns[2].values == [0, 1, 0]
    assert share.columns[0].values == [0, 0, 0, 1] and share.columns[0].cells[1] == "unknown"


def test_a_walk_through_the_served_pages_in_chromium(story):
    with serving(story[1]) as server, chromium() as browser:
        home = "http://{}:{}/".format(*server.address)
        page, requests, complaints = browser.new_page(viewport={"width": 375, "height": 740}), [], []
        page.set_default_timeout(120_000)
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))

        def check(said):
            page.get_by_text(said).first.wait_for()
            page.wait_for_load_state()
            page.evaluate("document.querySelectorAll('details').forEach(e => e.open = true)")
            assert page.evaluate("document.documentElement.scrollWidth") <= 375, page.url
            backgrounds = set()
            for scheme in ("light", "dark"):
                page.emulate_media(color_scheme=scheme)
                backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
                assert page.evaluate(CONTRAST) >= 4.5, (page.url, scheme)
            assert len(backgrounds) == 2

        page.goto(home)
        check("Claims not backed")
        page.locator("summary").click()
        page.locator("a.title").first.click()
        check("Look here first")
        page.locator("details", has_text='odd "dir"').get_by_text("The whole file").click()
        check("leads to the turn behind it")
        page.locator("#L2 a").click()
        check("Written by claude (claude-sonnet-4-5)")
        page.get_by_role("link", name="Files", exact=True).click()
        check("Open a file")
        page.get_by_role("link", name="Stats", exact=True).click()
        check("Share of lines added")
        for bar in ("#share .plot .agent", "#cost .plot .cost", "#claims .plot .unbacked"):
            assert page.locator(bar).bounding_box()["height"] > 0
        assert not complaints
        assert page.goto(f"{home}commits/{LONG}").status == 404
        check("Error 404")
        assert all(url.startswith(home) for url in requests) and len(requests) == 7
