// Replaces Sphinx's search, which finds whole pages, with one that finds sections.
// book/tools/search.py writes the index. Sphinx still provides the page, the stemmer and the stop words.

(() => {
  const SNIPPET_LENGTH = 240; // characters
  const MIN_PREFIX_LENGTH = 4; // A shorter stem would match unrelated words.
  // What a match adds to a section's score, by the kind of text that holds it.
  const WEIGHTS = { heading: 10, emphasis: 4, caption: 4, prose: 1, code: 1 };
  const MAX_COUNT = 5; // Further matches in one kind of text add nothing.
  const CHAPTER_WEIGHT = 2; // A chapter's section outranks a reference page that only names the term.
  const EXACT_HEADING_BONUS = 100;
  const WORD_START = String.raw`(?<![\p{L}\p{N}])`;
  const WORD_END = String.raw`(?![\p{L}\p{N}])`;
  const SEPARATOR = String.raw`[^\p{L}\p{N}_]{1,3}`;

  // The source of a regular expression that matches `word` and its inflections.
  function buildWordPattern(word) {
    if (/^\d+$/.test(word)) return String.raw`${word}(?![.,]\d)${WORD_END}`;
    // Porter's stems of "hypothesis" and "heterophily" end in an i that their other forms lack.
    const stem = new Stemmer().stemWord(word).replace(/i$/, "");
    const inflections = stem.length >= MIN_PREFIX_LENGTH ? String.raw`|${stem}\p{L}*` : "";
    return `(?:${word}s?${inflections})${WORD_END}`;
  }

  // Returns a regular expression for the whole phrase, and one for each required term.
  // A number forms one term with the word before it, as in "Table 1".
  function parseQuery(query) {
    const compile = (text) => {
      const patterns = text.match(/[\p{L}\p{N}_]+/gu).map(buildWordPattern);
      return new RegExp(WORD_START + patterns.join(SEPARATOR), "giu");
    };
    const terms = query.toLowerCase().match(/[\p{L}\p{N}_]*[\p{L}\p{N}](\W+\d+\b)?/gu);
    if (!terms) return null;
    const keywords = terms.filter((term) => !stopwords.includes(term));
    return {
      phrase: compile(terms.join(" ")),
      terms: (keywords.length ? keywords : terms).map(compile),
    };
  }

  function countMatches(texts, pattern) {
    return texts.reduce((count, text) => count + (text.match(pattern)?.length ?? 0), 0);
  }

  function scorePattern(section, kinds, pattern) {
    const scoreKind = (kind) =>
      WEIGHTS[kind] * Math.min(countMatches(section[kind], pattern), MAX_COUNT);
    const pageWeight = section.url.startsWith("notebooks/") ? CHAPTER_WEIGHT : 1;
    return pageWeight * kinds.reduce((score, kind) => score + scoreKind(kind), 0);
  }

  // The sections that hold every term: by their score for the phrase, then for the terms.
  function rankSections(sections, kinds, { phrase, terms }) {
    const results = [];
    for (const section of sections) {
      const termScores = terms.map((term) => scorePattern(section, kinds, term));
      if (termScores.includes(0)) continue;
      const isExactHeading = section.heading.some((text) => text.match(phrase)?.[0] === text);
      const phraseScore = scorePattern(section, kinds, phrase) + EXACT_HEADING_BONUS * isExactHeading;
      results.push({ section, phraseScore, termScore: Math.min(...termScores) });
    }
    results.sort((a, b) => b.phraseScore - a.phraseScore || b.termScore - a.termScore);
    return results.map((result) => result.section);
  }

  // Whole words around `index`, which is a third of the way in.
  function extractExcerpt(text, index) {
    const start = text.lastIndexOf(" ", index - SNIPPET_LENGTH / 3) + 1;
    const end = `${text} `.indexOf(" ", Math.min(start + SNIPPET_LENGTH, text.length));
    return `${start ? "… " : ""}${text.slice(start, end)}${end < text.length ? " …" : ""}`;
  }

  function extractSnippet(section, kinds, { phrase, terms }) {
    const passages = ["prose", "caption", "code"]
      .filter((kind) => kinds.includes(kind))
      .flatMap((kind) => section[kind]);
    passages.push(`${section.title}: ${passages[0] ?? ""}`); // For a match in the heading alone.
    for (const pattern of [phrase, ...terms]) {
      const passage = passages.find((text) => text.search(pattern) >= 0);
      if (passage) return extractExcerpt(passage, passage.search(pattern));
    }
    return "";
  }

  function renderResult(section, snippet, terms) {
    const item = document.createElement("li");
    const link = item.appendChild(document.createElement("a"));
    link.href = document.documentElement.dataset.content_root + section.url;
    link.textContent = [...new Set([section.page, section.title])].join(" › ");
    const context = item.appendChild(document.createElement("p"));
    context.className = "context";
    const anyTerm = new RegExp(`(${terms.map((term) => term.source).join("|")})`, "iu");
    snippet.split(anyTerm).forEach((text, index) => {
      const element = context.appendChild(document.createElement(index % 2 ? "mark" : "span"));
      element.textContent = text;
    });
    return item;
  }

  function findResults(sections, query) {
    const patterns = parseQuery(query);
    if (!patterns) return [];
    const textKinds = ["heading", "emphasis", "caption", "prose"];
    for (const kinds of [textKinds, [...textKinds, "code"]]) {
      const results = rankSections(sections, kinds, patterns).map((section) =>
        renderResult(section, extractSnippet(section, kinds, patterns), patterns.terms),
      );
      if (results.length) return results;
    }
    return [];
  }

  // This listener precedes Sphinx's own, which runs the query in the URL.
  document.addEventListener("DOMContentLoaded", () => {
    if (typeof Search === "undefined") return;
    Search.query = (query) => {
      Search._parseQuery(query); // Stores the words that the target page highlights.
      const results = findResults(Search._index, query);
      Search.stopPulse();
      document.getElementById("search-progress")?.replaceChildren();
      Search.title.textContent = "Search results";
      Search.status.textContent = `Sections that match: ${results.length}.`;
      Search.output.replaceChildren(...results);
    };
  });
})();
