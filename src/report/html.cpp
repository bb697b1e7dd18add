#include "report/html.h"

#include <algorithm>
#include <cmath>

#include "io/text.h"

namespace covey::report {
namespace {

constexpr Index kColors = 7;
constexpr Index kShapes = 5;

// The colours are Okabe and Ito's, which stay apart under the common kinds of colour-blindness.
constexpr const char* kStyle = R"css(
:root{color-scheme:light dark;--page:#fff;--ink:#1c2127;--soft:#59626d;--rule:#dde1e6;
--high:230,140,0;--low:0,114,178;
--c0:#0072b2;--c1:#e69f00;--c2:#009e73;--c3:#cc79a7;--c4:#56b4e9;--c5:#d55e00;--c6:#3d434a}
@media(prefers-color-scheme:dark){:root{--page:#15181c;--ink:#e8ebee;--soft:#a4adb8;--rule:#333941;
--high:200,120,0;--low:40,130,200;--c0:#3d8fd1;--c2:#12b586;--c4:#9ad7fa;--c5:#ea6a1a;--c6:#f0e442}}
body{background:var(--page);color:var(--ink);font:15px/1.5 system-ui,sans-serif;margin:0}
main{max-width:920px;margin:0 auto;padding:24px 20px 48px}
h1{font-size:24px;margin:0 0 12px;overflow-wrap:anywhere}
h2{font-size:18px;margin:0}h3{font-size:14px;margin:14px 0 2px}
section{border-top:1px solid var(--rule);margin-top:24px;padding-top:16px}
p{color:var(--soft);margin:2px 0 10px}small,h3 span{color:var(--soft);font-weight:400}
dl{display:grid;grid-template-columns:max-content 1fr;gap:1px 18px;margin:0 0 8px}
dt{color:var(--soft)}dd{margin:0;overflow-wrap:anywhere}
.scroll{overflow-x:auto}table{border-collapse:collapse;font-variant-numeric:tabular-nums}
th,td{padding:4px 12px;text-align:right;white-space:nowrap;border-bottom:1px solid var(--rule)}
th{font-weight:600}tbody th{font-weight:400}td small{color:inherit;opacity:.8}
th:first-child,.words{text-align:left}th:first-child{padding-left:0}
.words{white-space:normal;min-width:240px}
.bar{display:block;height:12px;min-width:1px;border-radius:2px;background:currentColor}
.grid{display:flex;flex-wrap:wrap;gap:0 36px}.grid>div{max-width:100%}
.legend span{margin-right:16px;white-space:nowrap;display:inline-block}
svg{max-width:100%;height:auto;display:block}svg.key{display:inline;margin-right:5px;max-width:none}
text{fill:var(--soft);font-size:12px}text.middle{text-anchor:middle}text.end{text-anchor:end}
text.tag{fill:var(--ink);font-size:15px;font-weight:700;text-anchor:middle;paint-order:stroke;
stroke:var(--page);stroke-width:4px;stroke-linejoin:round}
.rule{stroke:var(--rule);fill:none}.fill{fill:currentColor}.dots{fill:currentColor;opacity:.8}
.shade{fill:currentColor;opacity:.3}.ink{color:var(--ink)}
.line{stroke:currentColor;fill:none;stroke-width:1.8;stroke-linejoin:round}
.thin{stroke-width:1}.dashed{stroke-dasharray:5 4}
.c0{color:var(--c0)}.c1{color:var(--c1)}.c2{color:var(--c2)}.c3{color:var(--c3)}
.c4{color:var(--c4)}.c5{color:var(--c5)}.c6{color:var(--c6)}
)css";

}  // namespace

std::string Html::escape(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("<>&\"'").find(c) != std::string_view::npos) {
      escaped += c == '<'   ? "&lt;"
                 : c == '>' ? "&gt;"
                 : c == '&' ? "&amp;"
                 : c == '"' ? "&quot;"
                            : "&#39;";
    } else {
      escaped += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return escaped;
}

Html section(std::string_view title, std::string_view explanation, const Html& body) {
  if (body.empty()) return {};
  return Html("<section><h2>{}</h2><p>{}</p>\n{}</section>\n", title, explanation, body);
}

Html page(std::string_view title, const Html& body) {
  return Html(
      "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
      "<meta http-equiv=\"Content-Security-Policy\" "
      "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
      "<title>{0}</title>\n<style>{1}</style></head>\n"
      "<body><main><h1>{0}</h1>\n{2}</main></body></html>\n",
      title, Html::literal(kStyle), body);
}

std::string color_class(Index cluster) { return fmt::format("c{}", cluster % kColors); }

std::string marker_path(Index cluster, double x, double y, double radius) {
  const double r = 1.25 * radius;  // pointed shapes need more room to look as large
  switch (cluster % kShapes) {
    case 0:
      return fmt::format("M{:.1f} {:.1f}a{r:.1f} {r:.1f} 0 1 0 .01 0z", x, y - radius,
                         fmt::arg("r", radius));
    case 1:
      return fmt::format("M{:.1f} {:.1f}l{:.1f} {:.1f}h{:.1f}z", x, y - r, r, 1.8 * r, -2 * r);
    case 2:
      return fmt::format("M{0:.1f} {1:.1f}h{2:.1f}v{2:.1f}h-{2:.1f}z", x - 0.9 * radius,
                         y - 0.9 * radius, 1.8 * radius);
    case 3:
      return fmt::format("M{0:.1f} {1:.1f}l{2:.1f} {2:.1f}-{2:.1f} {2:.1f}-{2:.1f}-{2:.1f}z", x,
                         y - r, r);
    default:
      return fmt::format("M{:.1f} {:.1f}l{:.1f} {:.1f}h{:.1f}z", x, y + r, r, -1.8 * r, -2 * r);
  }
}

std::string cluster_name(const Report& report, Index cluster) {
  return report.cluster_names.empty() ? std::to_string(cluster)
                                      : io::shorten(report.cluster_names[cluster], 24);
}

Html cluster_tag(const Report& report, Index cluster) {
  return Html(R"(<svg class="key" width="12" height="12" aria-hidden="true">)"
              R"(<path class="fill {}" d="{}"/></svg>{})",
              color_class(cluster), marker_path(cluster, 6, 6, 4.8), cluster_name(report, cluster));
}

Html tinted_cell(double tint, const Html& content) {
  if (!(std::abs(tint) >= 0.02)) return Html("<td>{}</td>", content);
  return Html(R"x(<td style="background:rgba(var(--{}),{:.2f})">{}</td>)x",
              tint > 0 ? "high" : "low", 0.55 * std::min(std::abs(tint), 1.0), content);
}

Html table(const Html& head, const Html& rows) {
  return Html(
      "<div class=\"scroll\"><table><thead><tr>{}</tr></thead><tbody>\n{}</tbody></table></div>\n",
      head, rows);
}

std::string percent(double share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share < 1 && share > 0.999) return ">99.9%";
  const bool near_an_end = (share > 0 && share < 0.01) || (share > 0.99 && share < 1);
  return fmt::format("{:.{}f}%", 100 * share, near_an_end ? 1 : 0);
}

}  // namespace covey::report
