#include "cli/report/html/sections.hpp"

namespace warpstep::cli::html {

const std::string_view kStyleSheet = R"css(
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --sunk: #f6f7f9; --line: #d8dce3; --text: #1c2128; --faint: #5b6472;
  --link: #0a5ec2; --link-soft: #e2eefc; --bad: #b8202e; --bad-soft: #fde8e9;
  --good: #17753a; --good-soft: #dff4e5; --doubt: #855600; --doubt-soft: #fdf1d0;
  --mono: ui-monospace, "SF Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #111418; --card: #1a1e24; --sunk: #14171c; --line: #333a45; --text: #e2e6ec;
    --faint: #9aa4b2; --link: #74b2ff; --link-soft: #1a2d47; --bad: #ff8f95; --bad-soft: #421f24;
    --good: #68d08a; --good-soft: #17331f; --doubt: #ecc05c; --doubt-soft: #3a3014;
  }
}
* { box-sizing: border-box; }
body {
  max-width: 84rem; margin: 0 auto; padding: 1.5rem; background: var(--page); color: var(--text);
  font: 14px/1.45 system-ui, "Segoe UI", "DejaVu Sans", sans-serif; overflow-wrap: anywhere;
}
a { color: var(--link); text-decoration: none; }
a:hover { text-decoration: underline; }
h1 { margin: 0 0 .75rem; font-size: 1.9rem; line-height: 1.2; }
h2 { margin: 2rem 0 .6rem; font-size: 1.2rem; }
h4, p, pre { margin: 0; }
small, .brand, .hint, .site p span, .stack span, .library, .text span { color: var(--faint); }
pre, code, .place, .stack ol, .counts td, .notice ul { font: 12px/1.6 var(--mono); tab-size: 4; }
summary { cursor: pointer; }
h1.bad { color: var(--bad); }
h1.good { color: var(--good); }
h1.doubt { color: var(--doubt); }
nav { display: flex; flex-wrap: wrap; gap: .5rem; }
nav a {
  padding: .25rem .8rem; border: 1px solid var(--line); border-radius: 1rem;
  background: var(--card); color: inherit;
}
.hint { margin: -.4rem 0 .6rem; }
.notice, .exploration { margin: .75rem 0; padding: .55rem .9rem; border-radius: 6px; }
.notice { background: var(--doubt-soft); }
.notice ul { margin: .3rem 0 0; }
.exploration { border: 1px solid var(--line); background: var(--card); white-space: pre-wrap; }

.finding, .file, #costs .panel {
  margin-bottom: .5rem; border: 1px solid var(--line); border-radius: 8px; background: var(--card);
}
.finding > summary, .file > summary {
  display: flex; gap: .7rem; align-items: baseline; padding: .6rem .9rem;
}
.finding > summary::before, .file > summary::before {
  content: ""; flex: none; border: 5px solid transparent; border-left: 7px solid var(--faint);
  border-right: 0;
}
[open] > summary::before { rotate: 90deg; }
summary > span { flex: 1; min-width: 0; }
.finding[open] > summary > span, .file > summary > span { font-weight: 600; }
summary > small { max-width: 35%; text-align: right; }
.finding > div { display: grid; gap: .8rem; padding: .2rem .9rem .9rem; scroll-margin-top: 5rem; }
.kind, .counts b { padding: .05rem .45rem; border-radius: 4px; font-weight: 600; white-space: nowrap; }
.kind.bad, .counts .bad { background: var(--bad-soft); color: var(--bad); }
.kind.doubt, .counts .doubt { background: var(--doubt-soft); color: var(--doubt); }
.sites { display: grid; gap: .8rem; grid-template-columns: repeat(2, minmax(0, 1fr)); }
.site:only-child { grid-column: 1 / -1; }
.site h4 { font-weight: 600; }
.site p { margin-bottom: .3rem; font-size: 12px; }
.excerpt { overflow-x: auto; border: 1px solid var(--line); border-radius: 6px; background: var(--sunk); }
.excerpt pre { width: max-content; min-width: 100%; padding: .3rem 0; }
.excerpt span { display: block; padding-right: .6rem; }
.excerpt i {
  display: inline-block; width: 7ch; padding-right: 2ch; color: var(--faint); font-style: normal;
  text-align: right; user-select: none;
}
.excerpt .here { background: var(--bad-soft); box-shadow: inset 3px 0 var(--bad); }
.stack { margin-top: .3rem; font-size: 12px; }
.stack summary { color: var(--faint); }
.stack ol { margin: .2rem 0 0; }
.fix { padding: .5rem .8rem; border-radius: 6px; background: var(--good-soft); }
.fix b { margin-right: .3rem; color: var(--good); }

.timelines { width: 100%; table-layout: fixed; border-spacing: 0; font-size: 13px; text-align: center; }
.timelines th { padding: .4rem .4rem 0; border-top: 1px solid var(--line); font-weight: 600; }
.timelines td {
  --rail: linear-gradient(var(--line), var(--line));
  padding: .25rem .4rem; background: var(--rail) center / 2px 100% no-repeat;
}
.timelines td[colspan] {
  background: var(--rail) 25% / 2px 100% no-repeat, var(--rail) 75% / 2px 100% no-repeat;
}
.timelines .start td { padding-top: 0; background: none; color: var(--faint); font-size: 12px; }
.timelines div {
  width: fit-content; max-width: 100%; margin: auto; padding: .2rem .7rem; overflow: hidden;
  border: 1px solid var(--line); border-radius: 6px; background: var(--card);
  text-overflow: ellipsis; white-space: nowrap;
}
.timelines b { font-weight: 600; }
.timelines small { margin: 0 .4rem; }
.timelines .barrier { border-color: var(--link); background: var(--link-soft); }
.timelines .access { border-color: var(--bad); background: var(--bad-soft); }
.timelines .joint div { width: 80%; }
.timelines .gap div {
  width: 50%; padding: 0; border: 0; border-bottom: 2px dashed var(--bad); border-radius: 0;
  background: none; color: var(--bad);
}

.panel { overflow-x: auto; }
.file .panel { border-top: 1px solid var(--line); }
.bar { flex: none; width: 7rem; height: .55rem; overflow: hidden; border-radius: 1rem; background: var(--bad); }
.bar i { display: block; height: 100%; background: var(--good); }
.counts { width: 100%; border-spacing: 0; margin-bottom: .4rem; text-align: right; white-space: nowrap; }
.counts th { padding: .45rem .7rem; color: var(--faint); font-size: 12px; font-weight: 600; }
.counts th[title] { min-width: 6.5rem; }
.counts th[title]:nth-child(2) { min-width: 0; }
.counts td { padding: 0 .7rem; }
#costs td { padding-block: .12rem; }
.counts .text, .counts .code { text-align: left; }
.counts .code { width: 100%; white-space: pre; }
.counts .number { border-left: 1px solid var(--line); color: var(--faint); user-select: none; }
.counts .sparse { color: var(--doubt); }
.counts .kind { margin-left: 2ch; user-select: none; }
.source tr { scroll-margin-top: 30vh; }
.ran .runs { background: var(--good-soft); }
.missed { background: var(--bad-soft); }
.missed .runs { color: var(--bad); font-weight: 600; }
.source tr:target { background: var(--link-soft); }
.fold td { height: .7rem; border-block: 1px dashed var(--line); background: var(--sunk); }
@media (max-width: 50rem) {
  body { padding: .7rem; }
  .sites { grid-template-columns: minmax(0, 1fr); }
  .timelines div { white-space: normal; }
}
)css";

}  // namespace warpstep::cli::html
