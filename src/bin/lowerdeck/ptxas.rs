//! Finding and running NVIDIA's assembler.

use std::env::{self, consts::EXE_SUFFIX};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const MISSING: &str = "a cubin needs NVIDIA's ptxas, which is not on PATH or in CUDA_HOME. Name it with --ptxas, or get it \
                       with `pip install nvidia-cuda-nvcc` (CUDA 13) or `pip install nvidia-cuda-nvcc-cu12`";

/// Where NVIDIA's wheels put it, within `site-packages`.
const IN_WHEELS: [&str; 2] = ["nvidia/cu13/bin", "nvidia/cuda_nvcc/bin"];
const INPUT: &str = "ptx";
const OUTPUT: &str = "cubin";

pub struct Assembled {
    pub cubin: Vec<u8>,
    /// Its warnings, and with `-v` its report.
    pub log: String,
}

pub fn run(program: Option<&Path>, flags: &[&str], ptx: &str) -> Result<Assembled, String> {
    let program = program.map(Path::to_owned).or_else(find).ok_or(MISSING)?;
    let failed = |cause| format!("can't run {}: {cause}", program.display());
    let folder = tempfile::tempdir().map_err(failed)?;
    let (input, output) = (folder.path().join(INPUT), folder.path().join(OUTPUT));
    fs::write(&input, ptx).map_err(failed)?;

    let target: Vec<_> = ptx.lines().find_map(|line| line.strip_prefix(".target ")).unwrap_or("").split(", ").collect();
    let debug = if target.contains(&"debug") { Some("-g") } else { ptx.contains("\n.file ").then_some("-lineinfo") };
    let mut command = Command::new(&program);
    command.args(["-arch", target[0]]).args(debug).args(flags);
    let done = command.arg(&input).arg("-o").arg(&output).output().map_err(failed)?;
    let log = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned();
    let log = quote_lines(&log, &input, ptx);
    if !done.status.success() {
        let hint =
            if log.contains("gpu-name") { "\nThis ptxas does not know the GPU; name another with -mcpu" } else { "" };
        return Err(format!("{} failed ({}):\n{}{hint}", program.display(), done.status, log.trim_end()));
    }
    let cubin = fs::read(output).map_err(|cause| format!("{} wrote no cubin: {cause}", program.display()))?;
    Ok(Assembled { cubin, log })
}

fn find() -> Option<PathBuf> {
    let on_path: Vec<_> = env::var_os("PATH").iter().flat_map(env::split_paths).collect();
    let toolkits =
        ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(env::var_os).map(|home| Path::new(&home).join("bin"));
    // The wheel puts this command in the environment's `bin`.
    let own = env::current_exe().ok().and_then(|own| Some(own.parent()?.parent()?.to_owned()));
    let environments = env::var_os("VIRTUAL_ENV").map(PathBuf::from).into_iter().chain(own);
    let wheels = environments.flat_map(site_packages).flat_map(|packages| IN_WHEELS.map(|path| packages.join(path)));
    let folders = on_path.into_iter().chain(toolkits).chain(wheels);
    folders.map(|folder| folder.join(format!("ptxas{EXE_SUFFIX}"))).find(|program| program.is_file())
}

fn site_packages(environment: PathBuf) -> Vec<PathBuf> {
    let versions = fs::read_dir(environment.join("lib")).into_iter().flatten().flatten().map(|entry| entry.path());
    versions.chain([environment.join("Lib")]).map(|folder| folder.join("site-packages")).collect()
}

/// The file that ptxas speaks of is gone by the time that anyone reads its message, so each line is shown.
fn quote_lines(log: &str, input: &Path, ptx: &str) -> String {
    let place = format!("{}, line ", input.display());
    let lines: Vec<_> = if log.contains(&place) { ptx.lines().collect() } else { Vec::new() };
    let mut quoted = String::new();
    for message in log.lines() {
        quoted += &format!("{}\n", message.replace(&place, "at line "));
        let number = message.split_once(&place).and_then(|(_, rest)| rest.split(';').next()?.parse::<usize>().ok());
        if let Some(line) = number.and_then(|number| lines.get(number.wrapping_sub(1))) {
            quoted += &format!("    {}\n", line.trim());
        }
    }
    quoted
}
