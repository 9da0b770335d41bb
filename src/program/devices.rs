//! `linkage devices` and `linkage tune`.

use std::io::{Write, stdout};
use std::time::Duration;

use linkage_engine::tune::{KernelCheck, check_kernels};

use crate::Tuning;
use crate::program::failure::Failure;

const DRIVER_HINT: &str = "\
No OpenCL device was found. Queries run on the native backend, with the same results.
A graphics card's driver brings OpenCL with it. For the CPU, install PoCL:
  Debian, Ubuntu   apt install pocl-opencl-icd
  Fedora           dnf install pocl
  Arch             pacman -S pocl";

pub fn list() -> Result<(), Failure> {
    let devices = crate::devices();
    for device in &devices {
        writeln!(stdout(), "{:<10}{}", device.id, device.description)?;
    }
    if devices.len() == 1 {
        writeln!(stdout(), "\n{DRIVER_HINT}")?;
    }
    Ok(())
}

fn require_device(verb: &str) -> Result<(), Failure> {
    if crate::devices().len() == 1 {
        return Err(Failure::other(format!("there is nothing to {verb}. {DRIVER_HINT}")));
    }
    Ok(())
}

fn fail_unless(all_work: bool) -> Result<(), Failure> {
    if all_work { Ok(()) } else { Err(Failure::other("a kernel does not work on a device; see above".to_owned())) }
}

fn milliseconds(time: Duration) -> String {
    format!("{:.1} ms", time.as_secs_f64() * 1e3)
}

pub fn check() -> Result<(), Failure> {
    require_device("check")?;
    list()?;
    let row = |[device, kernel, native, own, speed, result]: [&str; 6]| {
        writeln!(stdout(), "{device:<10}{kernel:<16}{native:>11}{own:>11}{speed:>9}  {result}")
    };
    writeln!(stdout())?;
    row(["device", "kernel", "native", "device", "speed", "result"])?;
    let mut all_work = true;
    let checked = check_kernels(&mut |KernelCheck { device, kernel, native, on_device }| {
        all_work &= on_device.is_ok();
        let [own, speed, result] = match on_device {
            Ok(time) => [milliseconds(time), format!("{:.2}x", native.div_duration_f64(time)), "equal".to_owned()],
            Err(error) => [String::new(), String::new(), error.to_string()],
        };
        // A failed write is ignored, because the exit status still tells the result.
        let _ = row([&device, kernel, &milliseconds(native), &own, &speed, &result]);
    });
    checked.map_err(|error| Failure::other(error.to_string()))?;
    fail_unless(all_work)
}

pub fn tune(seconds: u32) -> Result<(), Failure> {
    require_device("tune")?;
    eprintln!("Tuning for about {seconds} s. Keep the machine idle meanwhile.");
    writeln!(stdout(), "{}", row(["device", "kernel", "untuned", "tuned", "tried", "failed", "constants"]))?;
    let mut all_work = true;
    crate::tune(Duration::from_secs(seconds.into()), |tuning| {
        let Tuning { device, kernel, untuned, tuned, tried, failed, summary, .. } = tuning;
        let [untuned, tuned] = [untuned, tuned].map(|time| time.map_or("failed".to_owned(), milliseconds));
        all_work &= tuning.tuned.is_some();
        // A failed write is ignored, so that tuning goes on and saves its results even if the output is closed.
        let _ = writeln!(
            stdout(),
            "{}",
            row([device, kernel, &untuned, &tuned, &tried.to_string(), &failed.to_string(), summary])
        );
    })?;
    fail_unless(all_work)
}

fn row([device, kernel, untuned, tuned, tried, failed, constants]: [&str; 7]) -> String {
    format!("{device:<10}{kernel:<16}{untuned:>10}{tuned:>10}{tried:>7}{failed:>8}  {constants}")
}
