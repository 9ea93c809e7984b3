# Each export is opened by a program that people use on it.
load browser

record() {
    ptrace run --stacks full -- sh -c 'ls | sort' >/dev/null
    PAGE_INS=$(sql 'select page_ins from t' ptrace report summary)
}

# chromium_threads FILE EXPRESSION: the expression over `threads`, as DevTools' parser finds them.
chromium_threads() {
    browse devtools://devtools/bundled/trace_app.html <<END
        return page.evaluate(async ({ traceEvents }) => {
            const { TraceModel } = await import("./models/trace/trace.js");
            const model = TraceModel.Model.createWithAllHandlers();
            await model.parse(traceEvents);
            const processes = [...model.parsedTrace().data.Renderer.processes.values()];
            const threads = processes.flatMap((process) => [...process.threads.values()]);
            return $2;
        }, process.mainModule.require("$PWD/$1"));
END
}

@test "flamegraph.pl draws every page-in" {
    record
    ptrace export --to folded -o stacks
    run -0 --separate-stderr perl /usr/share/perl5/Devel/NYTProf/flamegraph.pl stacks
    # shellcheck disable=SC2154 # set by run
    equal "$stderr" ""
    contains "${output//,/}" "<title>all ($PAGE_INS samples 100%)"
    contains "$output" "<title>sort ("
}

@test "pprof counts every page-in, by function and by region" {
    record
    ptrace export --to pprof -o profile.pb.gz
    run -0 go tool pprof -top -nodefraction 0 profile.pb.gz
    contains "$output" "Type: page_ins"
    contains "$output" "100% of $PAGE_INS total"
    run -0 go tool pprof -tags profile.pb.gz
    contains "$output" "[heap]"
}

@test "pprof has a sample type for each kind of event" {
    ptrace import --from csv "$DATA/calls.csv"
    ptrace export --to pprof -o profile.pb.gz
    contains "$(go tool pprof -top profile.pb.gz)" "Type: samples"
    contains "$(go tool pprof -top -sample_index fault_time profile.pb.gz)" "of 500ns total"
    contains "$(go tool pprof -top -sample_index calls profile.pb.gz)" "of 2 total"
    equal "$(go tool pprof -top -sample_index page_ins profile.pb.gz |
        awk '$6 == "load" { print $1, $4 }')" "0 2"
}

@test "Chromium's trace parser finds every record, on named threads" {
    record
    ptrace export --to chrome --event in --no-flag ASYN -o trace.json
    run -0 chromium_threads trace.json \
        '[threads.flatMap((t) => t.entries).length, threads.map((t) => t.name).join()]'
    equal "${lines[0]}" "$PAGE_INS"
    contains "${lines[1]}" sort
}

@test "Chromium's trace parser shows calls and major faults as slices" {
    ptrace import --from csv "$DATA/calls.csv"
    ptrace export --to chrome -o trace.json
    equal "$(chromium_threads trace.json \
        'threads[0].entries.filter((e) => e.dur).map((e) => e.name + " " + e.dur).join()')" \
        "main 8,load 2,[heap] 0.5"
}
