import html
import json
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score, silhouette_score

import covey
from covey.cluster import AgglomerativeClustering, KMeans, SpectralClustering
from covey.hmm import CategoricalHMM, GaussianHMM
from covey.mixture import BayesianGaussianMixture, CategoricalMixture, GaussianMixture

ATTACK = "</text></svg><script>top.attacked=1</script><img src=x onerror='top.attacked=1'>"
COMMON = {"Map", "Profiles", "Text columns", "Choice of k"}
SECTIONS = {
    "kmeans": COMMON | {"The clusters", "Silhouettes", "Convergence"},
    "hierarchy": COMMON | {"The clusters", "Silhouettes", "Dendrogram"},
    "spectral": COMMON | {"The clusters", "Eigenvalues", "Convergence"},
    "mixture": COMMON | {"The clusters", "Convergence"},
    "hmm": COMMON | {"The states", "Series", "State probabilities", "Transitions", "Convergence"},
}


def sections(page):
    return dict(re.findall(r"<section><h2>(.*?)</h2>(.*?)</section>", page, re.S))


def table_rows(markup):
    rows = re.findall(r"<tr>(.*?)</tr>", markup)
    cells = (re.findall(r"<t[hd][^>]*>(.*?)</t[hd]>", row) for row in rows)
    return [[html.unescape(re.sub("<.*?>", "", cell)) for cell in row] for row in cells]


@pytest.fixture(scope="module")
def penguins(examples):
    return pd.read_csv(examples / "penguins.csv")


@pytest.fixture(scope="module")
def pages(program, penguins, tmp_path_factory):
    """Each method's report on penguins with hostile names and cells."""
    folder = tmp_path_factory.mktemp("reports")
    hostile = penguins.rename(columns={"bill_depth_mm": "<script>", "island": ATTACK})
    hostile.replace({"Gentoo": "<script>x()</script>", "male": ATTACK}).to_csv(folder / "<b>.csv")
    for method in SECTIONS:
        command = [program, "fit", method, "<b>.csv", "-k", "3", "--report", method]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return {method: (folder / method).read_text() for method in SECTIONS}


@pytest.mark.parametrize("method", SECTIONS)
def test_each_method_has_its_sections_and_text_stays_text(pages, method):
    page = pages[method]
    assert SECTIONS[method] <= set(sections(page))
    assert "&lt;script&gt;x()&lt;/script&gt;" in page
    assert not re.search(r"<script|<img|<link|href=|url\(|\bnan\b|\binf\b", page)


def test_the_figures_are_those_of_the_labelled_rows(cli, examples, tmp_path):
    outputs = ("--report", "r.html", "--labels", "l.csv")
    cli("fit", "kmeans", examples / "penguins.csv", "-k", 3, *outputs)
    parts = sections((tmp_path / "r.html").read_text())
    table = pd.read_csv(tmp_path / "l.csv").dropna(subset="cluster")
    groups = table.groupby("cluster")
    assert [int(row[1]) for row in table_rows(parts["The clusters"])[1:]] == list(groups.size())
    masses = next(row for row in table_rows(parts["Profiles"]) if row[0] == "body_mass_g")
    assert masses[3:] == [f"{g.mean():.0f} ± {g.std(ddof=0):.0f}" for _, g in groups.body_mass_g]
    adelie = next(row for row in table_rows(parts["Text columns"]) if row[0] == "Adelie")
    counts = pd.crosstab(table.species, table.cluster).loc["Adelie"]
    assert adelie[1:] == [str(count or "·") for count in counts]

    values = table.iloc[:, 2:6] / table.iloc[:, 2:6].std()
    assert f"mean, {silhouette_score(values, table.cluster):.2f}." in parts["Silhouettes"]
    variances = np.linalg.eigvalsh(values.cov())[::-1]
    shares = [f"{100 * v / variances.sum():.0f}" for v in variances[:2]]
    assert re.findall(r"\((\d+)% of the variance", parts["Map"]) == shares


def test_a_mixture_finds_the_species_with_no_flags(cli, examples, tmp_path):
    cli("fit", "mixture", examples / "penguins.csv", "-k", 3, "--labels", "l.csv")
    table = pd.read_csv(tmp_path / "l.csv")
    assert adjusted_rand_score(table.species, table.cluster) >= 0.9


def test_python_draws_the_same_page_from_a_saved_model(cli, examples, penguins, tmp_path):
    cli("fit", "kmeans", examples / "penguins.csv", "-k", 3, "--report", "r.html", "-o", "m.json")
    expected = sections((tmp_path / "r.html").read_text())
    page = covey.report(covey.load(tmp_path / "m.json"), penguins, tmp_path / "p.html")
    for title in ("The clusters", "Map", "Profiles", "Text columns", "Silhouettes"):
        assert sections(page)[title] == expected[title]
    assert (tmp_path / "p.html").read_text() == page
    assert html.unescape(re.search('srcdoc="(.*)"', page._repr_html_(), re.S)[1]) == page


@pytest.mark.parametrize(
    ("method", "estimator"),
    [
        ("kmeans", KMeans(3)),
        ("hierarchy", AgglomerativeClustering(None, distance_threshold=8000)),
        ("spectral", SpectralClustering(3)),
        ("mixture", GaussianMixture(3, covariance_type="spherical")),
        ("mixture", GaussianMixture(3, covariance_type="tied")),
        ("hmm", GaussianHMM(3)),
    ],
)
def test_python_reports_on_every_kind_of_estimator(penguins, method, estimator):
    table = penguins.dropna()
    page = covey.report(estimator.fit(table.iloc[:, 2:6]), table)
    assert SECTIONS[method] <= set(sections(page))
    assert ("ellipse" in page) == (method in ("mixture", "hmm"))


def test_python_reports_on_a_list_of_sequences():
    rows = np.random.default_rng(0).normal(size=(90, 2))
    model = GaussianHMM(2, n_iter=3, tol=0, random_state=0).fit(rows)
    assert covey.report(model, [rows[:40], rows[40:]]) == covey.report(
        model, rows, lengths=[40, 50]
    )


def test_python_reports_on_symbols_and_on_spare_components(penguins):
    table = penguins.dropna()
    symbols = table[["species", "island", "sex"]]
    assert "Text columns" in sections(covey.report(CategoricalMixture(2).fit(symbols), table))
    islands = table[["island"]].to_numpy()
    assert "Transitions" in sections(covey.report(CategoricalHMM(2).fit(islands), islands))
    masses = table[["body_mass_g"]]
    assert "Distribution" in sections(
        covey.report(BayesianGaussianMixture(n_components=8).fit(masses), masses)
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "rows",
    [
        np.ones((1, 1)),
        np.ones((9, 3)),
        np.eye(4) * 1e-100,
        np.eye(4)[:, :2] * 1e100,
        np.arange(9.0)[:, None] + 1e15,
    ],
)
def test_degenerate_data_still_gives_a_page(rows):
    page = covey.report(KMeans(min(2, len(rows))).fit(rows), rows)
    assert "Profiles" in sections(page)
    assert not re.search(r"\bnan\b|\binf\b", page)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_page_stays_small_for_a_million_rows():
    rows = np.random.default_rng(0).normal(size=(1_000_000, 4)).astype(np.float32)
    for estimator in (KMeans(200, max_iter=2, effort=0), GaussianHMM(8, n_iter=2)):
        page = covey.report(estimator.fit(rows[:2000]), rows, compare_k=False)
        assert "1,000,000 used" in page
        assert len(page.encode()) < 2_000_000


INSPECT = """<script>onload = () => {
  const light = (c) => c.match(/[\\d.]+/g).slice(0, 3).map((v) => (v / 255) ** 2.2)
    .reduce((sum, v, i) => sum + v * [0.2126, 0.7152, 0.0722][i], 0.05);
  const found = {};
  for (const frame of document.querySelectorAll("iframe")) {
    const page = frame.contentDocument, faults = [];
    if (page.documentElement.scrollWidth > frame.clientWidth) faults.push("too wide");
    const charts = page.querySelectorAll("svg[role=img]");
    for (const chart of charts) {
      const edge = chart.getBoundingClientRect();
      const texts = [...chart.querySelectorAll("text:not(.tag)")].filter((t) => t.textContent);
      const boxes = texts.map((t) => t.getBoundingClientRect());
      boxes.forEach((a, i) => {
        if (a.left < edge.left - 1 || a.right > edge.right + 1 || a.top < edge.top - 1 ||
            a.bottom > edge.bottom + 1) faults.push("cut off: " + texts[i].textContent);
        if (boxes.slice(0, i).some((b) => a.left < b.right && b.left < a.right &&
            a.top < b.bottom - 1 && b.top < a.bottom - 1))
          faults.push("overlaps: " + texts[i].textContent);
      });
      const paths = [...chart.querySelectorAll("path")];
      if (paths.some((p) => !p.getTotalLength())) faults.push("bad path");
    }
    const paper = light(getComputedStyle(page.body).backgroundColor);
    const ink = light(getComputedStyle(page.querySelector("text")).fill);
    found[frame.name] = {faults, charts: charts.length, dark: paper < 0.5,
                         attacked: !!window.attacked, contrast: Math.max(paper / ink, ink / paper)};
  }
  document.body.textContent = "FOUND " + JSON.stringify(found);
};</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
@pytest.mark.parametrize(("dark", "width"), [(False, 1000), (True, 420)])
def test_a_browser_lays_out_every_kind_readably(pages, tmp_path, dark, width):
    # Without the page's own ban on scripts, so that only its escaping can stop the attack.
    frames = "".join(
        f'<iframe name={method} width={width} srcdoc="'
        + html.escape(re.sub("<meta http-equiv.*?>", "", page))
        + '"></iframe>'
        for method, page in pages.items()
    )
    (tmp_path / "all.html").write_text(f"<meta charset=utf-8>{INSPECT}{frames}")
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    options += [
        f"--user-data-dir={tmp_path}",
        f"--blink-settings=preferredColorScheme={int(not dark)}",
    ]
    command = ["chromium", *options, "--dump-dom", (tmp_path / "all.html").as_uri()]
    dom = subprocess.run(command, check=True, capture_output=True, text=True, timeout=120).stdout
    found = json.loads(html.unescape(re.search("<body>FOUND (.*)</body>", dom)[1]))
    assert set(found) == set(pages)
    for method, page in found.items():
        assert (page["faults"], page["attacked"], page["dark"]) == ([], False, dark), method
        assert page["charts"] >= 3
        assert page["contrast"] >= 4.5
