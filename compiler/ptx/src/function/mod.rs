//! One function, from the input to its PTX.

mod assembly;
mod calls;
mod header;
mod host;
mod markers;
mod slots;
mod system_calls;
mod variadics;
pub mod weak;

use lowerdeck_emit::{Notes, Writer, failure};
use lowerdeck_ir::{Body, Cfg, GlobalId, Location, Op, Origin, Result};
use lowerdeck_rules::Settings;
pub use lowerdeck_runtime::Job;
use lowerdeck_runtime::legalize::{self, Legalizer, Scratch, Workspace};

use crate::dwarf::Plan;
use crate::lines::{Lines, Reference};
use crate::stack::{self, StackUse};
use crate::text::append_ascii;
use crate::unit::Unit;
pub use header::{Subject, visibility};
pub use host::fixed_allocas;
use host::{FunctionHost, Needs};
pub use system_calls::lacks_address;

/// More than most functions' text takes. Room that is never written costs nothing, and growing costs a copy.
const BYTES_PER_VALUE: usize = 96;
/// In values. The IR of such a function is freed before its text is written. The text starts with little room, so that
/// it fits in that memory and grows there.
const HUGE_FUNCTION: usize = 1 << 16;

pub struct Compiled {
    pub job: Job,
    /// All that comes before its instructions.
    pub head: Vec<u8>,
    pub body: Vec<u8>,
    /// The gaps that its line information leaves in `body`.
    pub references: Vec<Reference>,
    /// What DWARF says of it.
    pub(crate) plan: Option<Box<Plan>>,
    pub uses: Vec<GlobalId>,
    pub routines: Vec<Op>,
    pub calls_pointer: bool,
    pub(crate) stack_uses: Vec<StackUse>,
    /// The PTX version that its directives need.
    pub version: i64,
    /// The rules that fired, each with the source of the first instruction that it served.
    pub fired: Vec<(u32, u32)>,
}

/// One thread's buffers.
#[derive(Default)]
pub struct Backend {
    workspace: Workspace,
    scratch: Scratch,
    writer: Writer,
}

struct Annotations<'n, 'a, 's> {
    unit: &'n Unit<'a, 's>,
    lines: Lines<'n>,
}

impl Backend {
    /// `body` is in the lowered form. `read_in_place` has the parameters that are read where they are passed.
    pub fn compile(
        &mut self,
        unit: &Unit,
        job: Job,
        body: &mut Body,
        cfg: &Cfg,
        read_in_place: &[usize],
    ) -> Result<Compiled> {
        let subject = Subject::new(unit, job);
        weak::check_comparisons(unit, &body.function)?;
        // The header comes first, so that parameters past the GPU's limit are refused before any is lowered.
        let mut head = Vec::with_capacity(256 + (subject.name.len() + 48) * (subject.slots.len() + 2));
        let version = subject.write_header(unit, true, &mut head)?;

        let mut settings = unit.gpu.target.settings;
        settings.ftz = subject.flushes_denormals().unwrap_or(settings.ftz);
        if let Job::Routine(_) = job {
            // A routine is shared by all functions, and its algorithm is exact.
            settings = Settings { ftz: false, fuse: false, approximate_sqrt: false, div_precision: 2, ..settings };
        }
        let options = legalize::Options {
            settings: settings.values(),
            folds: unit.options.folds,
            trace: !unit.options.rule_files.is_empty(),
            ceiling: Some(Settings { ptx: unit.gpu.ceiling, ..settings }.values()),
        };
        let location =
            if subject.debug == 0 { 0 } else { body.add_location(Location { node: subject.debug, inlined_at: 0 }) };
        let origin = Origin { source: subject.source, location };
        let stack_uses = if unit.options.explains_stacks { stack::uses_of(unit, body)? } else { Vec::new() };
        let mut plan = match job {
            Job::Function(id)
                if unit.options.dwarf
                    && let Some(place) = unit.debug.location(subject.debug)? =>
            {
                Some(Box::new(Plan::new(unit, id, body, cfg, place.subprogram)?))
            }
            _ => None,
        };
        let host = FunctionHost::new(unit, &subject, body, read_in_place, plan.as_deref());
        let rules = unit.gpu.target.rules.for_target(&options.settings);
        let legalizer = Legalizer::new(&rules, &host, &options, &mut self.workspace);
        legalizer
            .legalize(&body.function, cfg, origin, &mut self.scratch)
            .map_err(|failure| failure::explain(unit.gpu.tables(), failure))?;
        let needs = host.finish();
        let values = body.function.value_count();
        if values > HUGE_FUNCTION {
            (body.function, self.scratch) = Default::default();
        }

        let mut notes = Annotations { unit, lines: Lines::new(&body.locations) };
        let labels = unit.names.label_prefix();
        let mut body = Vec::with_capacity(BYTES_PER_VALUE * values.min(HUGE_FUNCTION));
        if let Some(plan) = &plan {
            notes.locate(location, &mut body);
            put!(&mut body, &unit.names.debug_label(plan.function, 0)[..], ":\n");
        }
        // Tied operands may be the accumulators of asynchronous instructions. ptxas must wait for those before any copy.
        self.writer.coalesces = unit.options.coalesces || (unit.options.folds && needs.has_ties);
        self.writer.write(&rules.tables, &self.workspace.machine, &labels, &mut notes, &mut body);
        if let Some(plan) = &mut plan {
            put!(&mut body, &unit.names.debug_label(plan.function, plan.segments.len() as u32)[..], ":\n");
            self.name_storage(unit, &needs, plan);
        }
        body.extend_from_slice(b"}\n");
        body.shrink_to_fit();
        let Lines { references, error, .. } = notes.lines;
        error.map_or(Ok(()), Err)?;

        head.extend_from_slice(b"\n{\n");
        self.declare_storage(unit, plan.as_ref().map(|plan| plan.function), &needs, &mut head);
        Ok(Compiled {
            job,
            head,
            body,
            references,
            plan,
            uses: needs.globals,
            routines: needs.routines,
            calls_pointer: needs.calls_pointer,
            stack_uses,
            version: version.max(needs.version),
            fired: self.workspace.fired.clone(),
        })
    }

    /// Tells the plan which slots and registers its addresses have ended up in.
    fn name_storage(&self, unit: &Unit, needs: &Needs, plan: &mut Plan) {
        let owner = Some(plan.function);
        plan.names.extend(needs.allocas.iter().map(|&(alloca, slot)| (alloca, unit.names.stack_slot(owner, slot))));
        for &(marker, copy) in &needs.held {
            plan.names.extend(self.writer.short_register_name(copy).map(|name| (marker, name)));
        }
    }

    fn declare_storage(&self, unit: &Unit, owner: Option<GlobalId>, needs: &Needs, out: &mut Vec<u8>) {
        let tables = unit.gpu.tables();
        for (n, &(size, align)) in needs.stack_slots.iter().enumerate() {
            let name = unit.names.stack_slot(owner, n);
            put!(out, "\t.local .align ", align, " .b8 \t", &name[..], "[", size.max(1), "];\n");
        }
        for (class, count) in tables.classes.iter().zip(self.writer.register_counts()).filter(|entry| entry.1 > 0) {
            put!(out, "\t.reg ", tables.str(class.declared_as), " \t", tables.str(class.prefix), "<", count, ">;\n");
        }
        out.push(b'\n');
    }
}

impl Notes for Annotations<'_, '_, '_> {
    fn locate(&mut self, location: u32, out: &mut Vec<u8>) {
        if self.unit.options.line_info {
            self.lines.locate(self.unit, location, out);
        }
    }

    fn trace(&mut self, rules: &[u32], out: &mut Vec<u8>) {
        let place = |&rule: &u32| {
            let place = self.unit.gpu.tables().lines[rule as usize];
            format!("{}:{}", self.unit.options.rule_files[place.file as usize], place.line)
        };
        append_ascii(&format!(" // {}", rules.iter().map(place).collect::<Vec<_>>().join(" > ")), out);
    }
}
