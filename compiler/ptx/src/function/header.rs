//! A function's name, slots and directives, as its definition and its declaration both state them.

use std::borrow::Cow;

use lowerdeck_ir::{Attributes, Definition, Error, Global, Linkage, Param, Result, Signature, Ty};
use lowerdeck_rules::{Bound, Construct};
use lowerdeck_runtime::tables::Env;

use super::slots::Slot;
use super::{Job, weak};
use crate::directives::{self, Visibility};
use crate::text::append_ascii;
use crate::unit::Unit;

/// Each bound's attribute, and its annotations: one for each dimension.
const BOUNDS: [(Bound, &str, &[&str]); 7] = [
    (Bound::Reqntid, "nvvm.reqntid", &["reqntidx", "reqntidy", "reqntidz"]),
    (Bound::Maxntid, "nvvm.maxntid", &["maxntidx", "maxntidy", "maxntidz"]),
    (Bound::Minctasm, "nvvm.minctasm", &["minctasm"]),
    (Bound::Maxnreg, "nvvm.maxnreg", &["maxnreg"]),
    (Bound::ClusterDim, "nvvm.cluster_dim", &["cluster_dim_x", "cluster_dim_y", "cluster_dim_z"]),
    (Bound::Maxclusterrank, "nvvm.maxclusterrank", &["maxclusterrank"]),
    (Bound::Blocksareclusters, "nvvm.blocksareclusters", &[]),
];

pub struct Subject<'a, 's> {
    pub name: Cow<'a, [u8]>,
    pub signature: Cow<'a, Signature>,
    pub result: Option<Slot>,
    /// One for each parameter.
    pub slots: Vec<Option<Slot>>,
    pub is_kernel: bool,
    pub source: u32,
    pub debug: u32,
    visibility: Visibility,
    /// The global that gives the name, and the one that has the body; they differ for an alias. A routine has none.
    globals: Option<(&'a Global<'s>, &'a Global<'s>, &'a Attributes<'s>)>,
}

pub fn visibility(global: &Global) -> Visibility {
    match global.linkage {
        _ if !global.is_defined() => Visibility::Imported,
        Linkage::AvailableExternally | Linkage::ExternWeak => Visibility::Imported,
        Linkage::Internal if !matches!(global.definition, Definition::Alias(_)) => Visibility::Internal,
        Linkage::Weak | Linkage::WeakOdr | Linkage::LinkOnceOdr => Visibility::Overridable,
        Linkage::Common => Visibility::Common,
        Linkage::External | Linkage::Internal | Linkage::Appending => Visibility::Exported,
    }
}

impl<'a, 's> Subject<'a, 's> {
    pub fn new(unit: &'a Unit<'a, 's>, job: Job) -> Self {
        let id = match job {
            Job::Function(id) => id,
            Job::Routine(op) => {
                let tables = unit.gpu.tables();
                let env = Env::of_types(tables, &[Ty::VOID; 4]);
                let params: Vec<_> =
                    tables.params(op).iter().map(|slot| Param { ty: env.ty(slot.ty), ..Param::default() }).collect();
                return Subject {
                    name: unit.names.routine(tables.name(op)).into(),
                    result: Slot::of_leaves(
                        unit,
                        &tables.results(op).iter().map(|slot| env.ty(slot.ty)).collect::<Vec<_>>(),
                    ),
                    slots: params.iter().map(|param| Slot::of_leaves(unit, &[param.ty])).collect(),
                    signature: Cow::Owned(Signature { params, ..Signature::default() }),
                    is_kernel: false,
                    source: 0,
                    debug: 0,
                    visibility: Visibility::Internal,
                    globals: None,
                };
            }
        };
        let [global, owner] = [id, unit.resolve(id)].map(|id| &unit.module.globals[id as usize]);
        let header = unit.module.header(unit.resolve(id)).expect("only functions are jobs");
        Subject {
            name: unit.names.of(id).into(),
            signature: Cow::Borrowed(&header.signature),
            result: Slot::new(unit, &header.signature.result, false),
            slots: header.signature.params.iter().map(|param| Slot::new(unit, param, header.is_kernel)).collect(),
            is_kernel: header.is_kernel,
            source: global.source,
            debug: header.debug,
            visibility: weak::visibility(unit, id).unwrap_or_else(|| visibility(global)),
            globals: Some((global, owner, unit.attributes(header))),
        }
    }

    /// Whether the function flushes `float` denormals, if it says. A `dynamic` mode leaves that to the options.
    pub fn flushes_denormals(&self) -> Option<bool> {
        let (.., attributes) = self.globals?;
        if attributes.get("nvptx-f32ftz") == Some("true") {
            return Some(true);
        }
        let mode = attributes.get("denormal-fp-math-f32").or(attributes.get("denormal-fp-math"))?;
        (!mode.starts_with("dynamic")).then(|| mode.starts_with("preserve-sign"))
    }

    pub fn formal_name(&self, unit: &Unit, n: usize) -> Vec<u8> {
        unit.names.formal(&self.name, n)
    }

    pub fn variadic_name(&self, unit: &Unit) -> Vec<u8> {
        unit.names.variadic_formal(&self.name)
    }

    /// Gives the PTX version that the header needs.
    pub fn write_header(&self, unit: &Unit, is_definition: bool, out: &mut Vec<u8>) -> Result<i64> {
        let (gpu, mut version) = (&unit.gpu, 0);
        if self.is_kernel && (self.signature.is_variadic || self.result.is_some()) {
            return Err(Error::new(self.source, "a kernel can't be variadic or return a value"));
        }
        if is_definition {
            let name = self.globals.map_or(&*self.name, |globals| &globals.0.name);
            out.extend_from_slice(b"\n// @");
            if name.iter().all(u8::is_ascii_graphic) {
                out.extend_from_slice(name);
            } else {
                append_ascii(&String::from_utf8_lossy(name).replace('\n', "?"), out);
            }
            out.push(b'\n');
        }
        put!(out, self.visibility.directive(), if self.is_kernel { ".entry " } else { ".func " });
        if let Some(result) = &self.result {
            out.extend_from_slice(b" (");
            result.declare(unit, &unit.names.result(), out);
            out.extend_from_slice(b") ");
        }
        out.extend_from_slice(&self.name);
        out.extend_from_slice(if is_definition { b"(" } else { b"\n(" });
        let mut separator: &[u8] = b"\n\t";
        for (n, slot) in self.slots.iter().enumerate().filter_map(|(n, slot)| Some((n, slot.as_ref()?))) {
            out.extend_from_slice(std::mem::replace(&mut separator, b",\n\t"));
            slot.declare(unit, &self.formal_name(unit, n), out);
        }
        if self.signature.is_variadic && unit.options.passes_variadics_by_address {
            out.extend_from_slice(std::mem::replace(&mut separator, b",\n\t"));
            Slot::address(unit).declare(unit, &self.variadic_name(unit), out);
        } else if self.signature.is_variadic {
            version = gpu.require(Construct::VariadicFunction, "a variadic function", self.source)?;
            out.extend_from_slice(std::mem::replace(&mut separator, b",\n\t"));
            directives::variadic_formal(&self.variadic_name(unit), gpu.target.variadic_alignment(), out);
        }
        out.extend_from_slice(if separator.starts_with(b",") { b"\n)" } else { b")" });

        let Some((_, owner, attributes)) = self.globals else { return Ok(version) };
        if self.is_kernel {
            return Ok(self.parameters_version(unit)?.max(self.write_bounds(unit, owner, attributes, out)?));
        }
        if attributes.no_return && self.result.is_none() && gpu.has(Construct::NoReturn) {
            put!(out, "\n.noreturn");
        }
        Ok(version)
    }

    /// The PTX version that a kernel's parameters need.
    fn parameters_version(&self, unit: &Unit) -> Result<i64> {
        let place =
            |end: u64, slot: &Slot| end.saturating_add(end.wrapping_neg() % slot.align).saturating_add(slot.size);
        let bytes = self.slots.iter().flatten().fold(0, place);
        let most = unit.gpu.target.most_kernel_parameter_bytes() as u64;
        if bytes > most {
            let message = format!("a kernel may have {most} bytes of parameters, and this one has {bytes}");
            return Err(Error::new(self.source, message));
        }
        let version = unit.gpu.target.kernel_parameters_ptx(bytes as i64);
        unit.gpu.require_version(version, format_args!("a kernel with {bytes} bytes of parameters"), self.source)
    }

    fn write_bounds(&self, unit: &Unit, kernel: &Global, attributes: &Attributes, out: &mut Vec<u8>) -> Result<i64> {
        let (mut version, mut written) = (0, Vec::new());
        for (bound, attribute, annotations) in BOUNDS {
            let Some(values) = self.bound(kernel, attributes.get(attribute), attribute, annotations)? else { continue };
            let least = unit.gpu.target.least_bound(bound) as u64;
            if let Some(value) = values.iter().find(|value| !(least..=u32::MAX.into()).contains(value)) {
                return Err(Error::new(self.source, format!("{value} is no value for \"{attribute}\"")));
            }
            match bound {
                // The assembler refuses a limit beside the exact number that it limits.
                Bound::Maxntid if written.contains(&Bound::Reqntid) => continue,
                Bound::Maxclusterrank if written.contains(&Bound::ClusterDim) => continue,
                // A GPU without clusters also refuses every instruction that could tell their shape.
                Bound::ClusterDim | Bound::Maxclusterrank if !unit.gpu.has(Construct::ClusterShape) => continue,
                Bound::Blocksareclusters => {
                    version = unit.gpu.require(Construct::BlocksAreClusters, attribute, self.source)?
                }
                _ => {}
            }
            out.push(b'\n');
            directives::bound(bound, &values, out);
            written.push(bound);
        }
        Ok(version)
    }

    fn bound(
        &self,
        kernel: &Global,
        stated: Option<&str>,
        attribute: &str,
        annotations: &[&str],
    ) -> Result<Option<Vec<u64>>> {
        if let Some(list) = stated {
            let values: std::result::Result<Vec<_>, _> =
                list.split_terminator(',').map(|value| value.trim().parse()).collect();
            let values = values
                .ok()
                .filter(|values| values.len() <= annotations.len() && values.is_empty() == annotations.is_empty());
            return values
                .map(Some)
                .ok_or_else(|| Error::new(self.source, format!("\"{list}\" is no value for \"{attribute}\"")));
        }
        let is_key = |found: &str, key: &str| found == key || (found, key) == ("cluster_max_blocks", "maxclusterrank");
        let value = |key: &&str| kernel.annotations.iter().find(|entry| is_key(&entry.0, key)).map(|entry| entry.1);
        let count = annotations.iter().rposition(|key| value(key).is_some()).map(|last| last + 1);
        Ok(count.map(|count| annotations[..count].iter().map(|key| value(key).unwrap_or(1)).collect()))
    }
}
