load browser

# on_page <SCRIPT: runs it once ptrace.html is drawn. `tip(x, y)` hovers over a canvas of a section,
# at shares of its size, and gives the tooltip's text.
on_page() {
    {
        cat <<'END'
            await page.waitForSelector("[data-ready]");
            const texts = (selector) => page.locator(selector).allTextContents();
            const point = async (id, x, y) => {
                const canvas = page.locator(`#${id} canvas`).first();
                await canvas.scrollIntoViewIfNeeded();
                const box = await canvas.boundingBox();
                const labels = id === "timeline" ? 180 : 0, axis = id === "timeline" ? 22 : 0;
                await page.mouse.move(box.x + labels + (box.width - labels) * x,
                                      box.y + (box.height - axis) * y);
            };
            const tip = async (id, x, y) => {
                await point(id, x, y);
                return (await texts("#tooltip:visible dd")).join("|");
            };
END
        cat
    } | browse "file://$PWD/ptrace.html"
}

# Three pages of one region, at the start, middle and end of 2 ms.
draw_three_faults() {
    ptrace import --from csv <<'END'
time_ns,pid,tid,address,region,flags,duration_ns,function,caller
0,5,6,0x1000,[heap],,,memset,parse
1000000,5,6,0xffff800000002345,[heap],MAJ WRITE,250000,memset,load
2000000,5,6,0xffff800000003000,[heap],,,load,load
END
    ptrace html
}

@test "a recording shows every section, with the reports' figures" {
    needs references
    ptrace run --level references --stacks full -- sh -c 'ls | sort' >/dev/null
    ptrace html
    run -0 on_page <<'END'
        return [(await texts("h2")).join(), (await texts(".tiles dd"))[0].replaceAll(",", ""),
                await page.locator("svg").count(), (await texts("#maps .name")).join()];
END
    equal "${lines[0]}" "Advice,Timeline,Flame graph,Call tree,Regions,Functions,Working set,Miss curve,\
Locality,Causes,File maps,Files,Processes"
    equal "${lines[1]}" "$(sql 'select page_ins from t' ptrace report summary)"
    equal "${lines[2]}" 3
    contains "${lines[3]}" libc.so.6
}

@test "the advice is that of ptrace advise" {
    ptrace run -- "$WORKLOADS/habits" churn-large
    ptrace html
    run -0 on_page <<<'return texts("#advice article:first-of-type :is(h3, pre)")'
    contains "$output" GLIBC_TUNABLES
    equal "$output" "$(ptrace advise --format json | jq -r '.advice[0] | .title, .action')"
}

@test "what a trace cannot support is explained, not drawn" {
    ptrace run -- true
    ptrace html
    run -0 on_page <<<'return [await page.locator("#curve svg").count(), ...await texts("#curve p")]'
    equal "${lines[0]}" 0
    contains "$output" "ptrace run --level references"
}

@test "the timeline gives a point's details, zooms, and hides a kind" {
    draw_three_faults
    run -0 on_page <<'END'
        const seen = [await tip("timeline", 0.5, 0.5), await texts("#timeline output")];
        await point("timeline", 0.4, 0.2);
        await page.mouse.down();
        await point("timeline", 0.6, 0.8);
        await page.mouse.up();
        await point("timeline", 0.1, 0.1);
        seen.push(await texts("#timeline output"));
        await page.click("#timeline button:text('Reset zoom')");
        await page.click("#timeline button:has-text('major fault')");
        return [...seen, await texts("#timeline output"), `[${await tip("timeline", 0.5, 0.5)}]`];
END
    equal "${lines[0]}" "major fault|1 ms|0xffff800000002345|[heap]|MAJ WRITE|250 µs|memset|load| 5/6"
    equal "${lines[1]}" "0 ns to 2 ms"
    [[ ${lines[2]} =~ ^80[0-9.]+\ µs\ to\ 1\.2[0-9]*\ ms$ ]]
    equal "${lines[3]}" "0 ns to 2 ms"
    equal "${lines[4]}" "[]"
}

@test "the flame graph zooms and searches, and tables sort" {
    draw_three_faults
    run -0 on_page <<'END'
        const seen = [await tip("flame", 0.3, 0.5), await tip("flame", 0.9, 0.5)];
        await page.mouse.down();
        await page.mouse.up();
        seen.push(await tip("flame", 0.1, 0.5));
        await page.fill("#flame input", "MEMSET");
        seen.push(await texts("#flame output"), await texts("#functions td.name"));
        await page.click("#functions button:text('page-ins')", { clickCount: 2 });
        return [...seen, await texts("#functions td.name")];
END
    equal "$(paste -sd ' ' <<<"$output")" \
        "load|2 (66.7%) parse|1 (33.3%) parse|1 (33.3%) 66.7% match load,parse parse,load"
}

@test "names from the trace stay text" {
    local name='/x/</script><script>alert(1)</script><img src=x onerror=alert(2)><!--'
    mkdir -p "./$(dirname "$name")"
    cp /bin/true "./$name"
    ptrace run -- "./$name"
    ptrace html
    run -0 on_page <<'END'
        return [await page.locator("img, main script").count(), ...await texts("#regions td.name")];
END
    equal "${lines[0]}" 0
    contains "$output" "$SCRATCH$name"
}

@test "ten million records fit in 5 MB, and a lone major fault stays visible" {
    awk 'BEGIN {
        print "page,flags,function"
        for (i = 0; i < 10000000; i++)
            if (i == 5000000) print "500000,MAJ,needle"
            else printf "%d,,f%d\n", rand() * 1000000, rand() * 50000
    }' | ptrace import --from csv
    ptrace html
    between "$(stat -c %s ptrace.html)" 100000 5000000
    run -0 on_page <<'END'
        await page.click("#timeline button:has-text('page-in')");
        return [await tip("timeline", 0.5, 0.5), ...await texts("#timeline p")];
END
    contains "${lines[0]}" "major fault|5,000,000|"
    contains "${lines[0]}" needle
    contains "${lines[1]}" "10,000,000 records are merged"
}

@test "the page survives a window of any width" {
    draw_three_faults
    run -0 on_page <<'END'
        for (const width of [1, 400, 1280]) {
            await page.setViewportSize({ width, height: 900 });
            await page.evaluate(() => new Promise(requestAnimationFrame));
        }
        return tip("timeline", 0.5, 0.5);
END
    contains "$output" "major fault"
}

@test "a filter that keeps nothing still gives a page" {
    draw_three_faults
    ptrace html --region nothing
    equal "$(on_page <<<'return texts("#timeline p")')" "No page came in or left."
}

@test "the call tree prunes, keeps the path to a match, and hoists" {
    needs faults
    ptrace run --calls -- "$WORKLOADS/calls" jump 100
    ptrace html
    run -0 on_page <<'END'
        const names = async () => (await texts("#tree td.name")).join(" ");
        await page.locator("#tree input.search").fill("after_");
        const matched = await names();
        await page.locator("#tree td.name button", { hasText: /^jump$/ }).click();
        const hoisted = await names(), cells = await texts("#tree tbody tr:first-child td");
        await page.locator("#tree input.search").fill("");
        await page.locator("#tree input.number").nth(2).fill("1");
        return [matched, hoisted, cells[1], await names()];
END
    equal "$output" $'main jump after_jump\njump after_jump\n100.0%\njump'
}
