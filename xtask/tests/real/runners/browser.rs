//! Playwright with the system's Chromium, against a server that the suite starts.

use super::Story;

const CONFIG: &str = "module.exports = {
  webServer: { command: 'node server.js', port: 4173 },
  snapshotPathTemplate: '{arg}{ext}',
  use: { viewport: { width: 40, height: 40 } },
  expect: { timeout: 2000 },
  fullyParallel: true,
};";
const SERVER: &str = "require('http').createServer((_, reply) => {
  reply.setHeader('content-type', 'text/html');
  reply.end(require('fs').readFileSync('index.html'));
}).listen(4173);";
const TESTS: &str = "const { test, expect } = require('@playwright/test');
test.describe('home', () => {
  test('has a title', async ({ page }) => {
    await page.goto('/');
    await expect(page).toHaveTitle('Shop');
  });
  test('looks right', async ({ page }) => {
    await page.goto('/');
    await expect(page).toHaveScreenshot('home.png', { timeout: 20000 });
  });
});
test('already red', () => expect(1).toBe(2));
";

#[test]
fn a_changed_colour_is_visual_drift() {
    let package = r#"{"devDependencies": {"@playwright/test": "1.56.1"}}"#;
    let story = Story {
        base: &[
            ("package.json", package),
            ("playwright.config.js", CONFIG),
            ("server.js", SERVER),
            ("home.spec.js", TESTS),
            ("index.html", "<title>Shop</title><body bgcolor=white>"),
        ],
        change: &[("index.html", "<title>Shop</title><body bgcolor=red>")],
        broken: ("home.spec.js > home > looks right", "home.spec.js", 7),
        excerpt: ("Error: expect(page).toHaveScreenshot(expected)", "  at home.spec.js:9"),
        counts: [1, 2, 0],
    };
    let world = crate::support::World::new();
    world.commit("Start", story.base);
    world.sh(&format!("python3 -c \"{WHITE_PICTURE}\" >home.png")).exits(0);
    world.commit("Keep the picture", &[]);
    world.git(&["checkout", "--quiet", "-b", "topic"]);
    world.commit("Edit", story.change);
    let run = story.is_told(&world);
    assert_eq!(run.entry("looks right")["category"], "visual-drift");
    story.is_mended(&world);
    story.is_divided(&world);
}

/// Writes a white PNG of 40 by 40 pixels.
const WHITE_PICTURE: &str = r"
import struct, sys, zlib
chunk = lambda data: struct.pack('>I', len(data) - 4) + data + struct.pack('>I', zlib.crc32(data))
header = chunk(b'IHDR' + struct.pack('>IIBBBBB', 40, 40, 8, 2, 0, 0, 0))
pixels = chunk(b'IDAT' + zlib.compress((bytes(1) + bytes([255]) * 120) * 40))
sys.stdout.buffer.write(b'\x89PNG\r\n\x1a\n' + header + pixels + chunk(b'IEND'))
";
