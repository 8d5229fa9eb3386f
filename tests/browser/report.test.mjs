// Drives the reports that tests/mount/report_browser.bats writes to $REPORT_DIRECTORY.
import assert from "node:assert/strict";
import { after, afterEach, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ["--disable-gpu", "--disable-software-rasterizer", "--no-zygote"],
});
const page = await browser.newPage({ viewport: { width: 1000, height: 600 }, offline: true });
page.setDefaultTimeout(30_000);
const problems = [];
let reportUrl = "";
page.on("console", (message) => problems.push(`console: ${message.text()}`));
page.on("pageerror", (error) => problems.push(`exception: ${error.stack}`));
page.on("request", (request) => request.url() === reportUrl || problems.push(`request: ${request.url()}`));
page.on("dialog", (dialog) => {
    problems.push(`dialog: ${dialog.message()}`);
    return dialog.dismiss();
});
afterEach(() => assert.deepEqual(problems.splice(0), []));
after(() => browser.close());

async function openReport(name) {
    reportUrl = pathToFileURL(`${process.env.REPORT_DIRECTORY}/${name}.html`).href;
    await page.goto(reportUrl);
}

function getTexts(selector) {
    return page.locator(selector).allTextContents();
}

function getSectionIds() {
    return page.locator("section").evaluateAll((sections) => sections.map((section) => section.id));
}

async function checkSortingAndSearch() {
    const getNames = () => getTexts('#functions td[data-column="name"]');
    const header = page.locator('#functions th[data-column="name"]');
    const names = await getNames();
    await header.locator("button").press("Enter");
    assert.equal(await header.getAttribute("aria-sort"), "ascending");
    const ascending = await getNames();
    assert.notDeepEqual(ascending, names);
    assert.deepEqual(ascending, ascending.toSorted(new Intl.Collator("en", { numeric: true }).compare));

    await page.locator("#functions input[type=search]").fill(names[1].toUpperCase());
    const matches = await getNames();
    assert.ok(matches.includes(names[1]) && matches.length < names.length, `searching gave ${matches}`);
}

async function checkZoom() {
    const frames = page.locator(".frames button");
    const getWidths = () => frames.evaluateAll((buttons) => buttons.map((button) => button.style.width));
    const widths = await getWidths();
    const target = frames.nth(widths.findIndex((width) => Number.parseFloat(width) < 90));
    const name = await target.textContent();
    await target.click();
    const zoomed = page.locator(".frames button:focus");
    assert.deepEqual(await zoomed.evaluate((button) => [button.textContent, button.style.width]), [name, "100%"]);
    await page.keyboard.press("Escape");
    assert.deepEqual(await getWidths(), widths);
}

const EXPECTED_SECTIONS = {
    mpi: ["timeline", "stragglers", "functions", "waits", "flame-graph", "messages"],
    gpu: ["timeline", "caused-waiting", "stragglers", "functions", "operators", "waits", "gpu_idle", "flame-graph"],
    sampled: ["timeline", "functions", "flame-graph"],
    damaged: ["timeline", "caused-waiting", "stragglers", "functions", "operators", "waits", "gpu_idle", "flame-graph"],
    markup: ["timeline", "functions", "flame-graph"],
};

const SPECIFIC_CHECKS = {
    async mpi() {
        await page.locator("#messages").getByLabel("messages", { exact: true }).check();
        await page.keyboard.press("Tab");
        await page.keyboard.press("ArrowRight");
        assert.match((await getTexts("#tooltip div")).join("|"), /^sender 0, receiver 1\|.*B\|\d+ messages$/);

        await page.locator('#stragglers th[data-column="rank"] button').click();
        assert.deepEqual(await getTexts('#stragglers td[data-column="rank"]'), [...Array(12).keys()].map(String));
    },

    async gpu() {
        assert.deepEqual(await getTexts(".row-labels .diagnosed"), ["rank 2, GPU"]);
        await page
            .locator("#timeline .plot")
            .last()
            .hover({ position: { x: 300, y: 70 } });
        assert.match((await getTexts("#tooltip div")).join("|"), /^rank 2, GPU \(diagnosed\)\|.* s\|compute: \d+%/);

        await page.locator("#flame-graph input").fill("nccl");
        assert.match(await page.locator(".frames .match").first().textContent(), /nccl/);
        await page.keyboard.press("Tab");
        await page.keyboard.press("ArrowDown");
        assert.equal(await page.locator("#tooltip div").first().textContent(), "ProfilerStep#*");

        await page.getByRole("button", { name: "Copy" }).first().click();
        const selection = await page.evaluate(() => getSelection().toString());
        assert.match(selection, /^tracemount --ranks 2 .*--extract gpu merged\/trace.json /);
    },

    async sampled() {
        const getBackground = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
        await page.emulateMedia({ colorScheme: "dark" });
        assert.equal(await getBackground(), "rgb(20, 24, 29)");
        await page.emulateMedia({ media: "print" });
        assert.equal(await getBackground(), "rgb(255, 255, 255)");
        await page.emulateMedia({ colorScheme: "light", media: "screen" });
    },

    async damaged() {
        assert.match(await page.locator('[data-kind="damage"]').textContent(), /1 file is damaged.*rank1\.pt/s);
    },

    async markup() {
        assert.deepEqual(await getTexts("h1"), ['<img src=x onerror=alert(1)>"&lt;']);
        const names = ["</script><script>alert(1)</script>", "<!--<script>", '"><svg onload=alert(1)>', "&lt;b&gt;"];
        for (const selector of ['#functions td[data-column="name"]', ".frames button"]) {
            const texts = await getTexts(selector);
            assert.deepEqual(
                names.filter((name) => !texts.includes(name)),
                [],
            );
        }
        assert.equal(await page.locator("img, b, [onload]").count(), 0);
        assert.equal(await page.locator("script").count(), 2);

        await page.setViewportSize({ width: 360, height: 600 });
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
    },
};

for (const [name, sectionIds] of Object.entries(EXPECTED_SECTIONS)) {
    test(`the ${name} report`, async () => {
        await openReport(name);
        assert.deepEqual(await getSectionIds(), ["findings", "metrics", ...sectionIds]);
        await SPECIFIC_CHECKS[name]();
        await checkSortingAndSearch();
        await checkZoom();
    });
}
