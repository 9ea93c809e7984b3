// Usage: node browser.cjs URL SCRIPT. Opens the URL in Chromium, runs SCRIPT as the body of an async
// function of Playwright's `page`, and prints its result. Fails if the page logs an error, opens a
// dialog or asks for anything from a network.
const { chromium } = require("playwright-core");

async function main([url, script]) {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ["--disable-gpu", "--disable-quic"],
  });
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, offline: true });
    const problems = [];
    page.on("pageerror", (error) => problems.push(error.stack || error.message));
    page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
    page.on("dialog", (dialog) => problems.push(dialog.message()) && dialog.dismiss());
    page.on("request", (request) => /^http/.test(request.url()) && problems.push(request.url()));
    await page.goto(url);
    const result = await new main.constructor("page", script)(page).catch((error) =>
      problems.push(error),
    );
    if (problems.length) throw new Error(problems.join("\n"));
    console.log(Array.isArray(result) ? result.join("\n") : String(result ?? ""));
  } finally {
    await browser.close();
  }
}

main(process.argv.slice(2));
