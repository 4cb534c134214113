//! Times the inputs of the limit tests at their size and at ten times it. Needs Linux.
//!
//! Each runs in a process of its own, with 2 GiB of address space, 5 s of CPU and a 512 KiB stack.
//! An argument picks the inputs whose names hold it.

#[path = "../tests/limits/inputs.rs"]
mod inputs;

use std::process::Command;
use std::{env, fs};

use inputs::{DEEP, HOSTILE, Input, LARGE, Outcome, byte_compiler, on_small_stack, takes};

/// The number after `label` in a file of `/proc`.
fn reading(file: &str, label: &str) -> f64 {
    let text = fs::read_to_string(file).unwrap();
    text.split_once(label).unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
}

fn cpu_milliseconds() -> f64 {
    // The count is brought up to date when the thread gives way.
    std::thread::yield_now();
    reading("/proc/thread-self/schedstat", "") / 1e6
}

fn measure(input: &Input, size: usize) -> String {
    let ((text, expected), compiler) = ((input.make)(size), byte_compiler());
    // Forgets the peak of making the text.
    fs::write("/proc/self/clear_refs", "5").unwrap();
    let start = cpu_milliseconds();
    let outcome = match (input.kind.compile(&compiler, &text), expected) {
        (Ok(grammar), Outcome::Takes(output)) if !takes(&grammar, &output) => "WRONG".into(),
        (Ok(_), _) => "compiles".into(),
        (Err(error), Outcome::Refused(cause))
            if !cause.contains('`') && error.to_string().contains(cause) =>
        {
            error.kind().name().into()
        }
        (Err(error), _) => {
            error.to_string().split('`').nth(1).unwrap_or(error.kind().name()).to_owned()
        }
    };
    let (time, peak) = (cpu_milliseconds() - start, reading("/proc/self/status", "VmHWM:"));
    format!("{size:>10} {outcome:<16} {time:>7.1} ms {:>4.0} MiB", peak / 1024.0)
}

fn main() {
    let all = || [DEEP, LARGE, HOSTILE].into_iter().flatten();
    let arguments: Vec<_> = env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let [name, size] = &arguments[..] {
        let input = all().find(|input| input.name == name).unwrap();
        return print!("{}", on_small_stack(|| measure(input, size.parse().unwrap())));
    }
    for input in all().filter(|input| arguments.iter().all(|part| input.name.contains(part))) {
        let [usual, tenfold] = [input.size, 10 * input.size].map(|size| {
            let mut child = Command::new("sh");
            child.args(["-c", r#"ulimit -v 2097152 && ulimit -t 5 && exec "$0" "$@""#]);
            let child =
                child.arg(env::current_exe().unwrap()).args([input.name, &size.to_string()]);
            match child.output().unwrap() {
                done if done.status.success() => String::from_utf8(done.stdout).unwrap(),
                done => format!("{size:>10} {:<36}", done.status.to_string()),
            }
        });
        println!("{:<40}{usual} |{tenfold}", input.name);
    }
}
