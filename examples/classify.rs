//! Lays out a struct and classifies a function that takes it, as a front end would, for both targets.

use lowerdeck::abi::{AddressSpace, Error, Field, Float, Record, Signature, Target, Types};

fn main() -> Result<(), Error> {
    for target in [Target::Amdgpu, Target::Nvptx] {
        let mut types = Types::new(target);
        let float = types.float(Float::Single);
        let float3 = types.vector(float, 3)?;
        let unsigned = types.integer(32, false)?;
        let scene = types.pointer(AddressSpace::Global)?;

        // struct ray { float3 origin, direction; unsigned depth : 4, inside : 1; };
        let fields = [
            Field::new("origin", float3),
            Field::new("direction", float3),
            Field::bits("depth", unsigned, 4),
            Field::bits("inside", unsigned, 1),
        ];
        let ray = types.record(Record::structure("ray", fields))?;
        let layout = types.layout(ray)?;
        println!("; {target:?}: a ray has {} bytes, aligned to {}", layout.size, layout.align);
        for field in layout.fields.iter() {
            println!(";   {} is at byte {}, bit {}", field.name.as_deref().unwrap_or("_"), field.offset, field.bit);
        }

        // float closer(global void *scene, struct ray a, struct ray b);
        let closer = types.classify(&Signature::new("closer", Some(float), [scene, ray, ray]))?;
        for (index, argument) in closer.arguments.iter().enumerate() {
            println!("; argument {index} is {} ({})", argument.class, argument.rule.name);
        }
        println!("{}", types.module(&[closer])?);
    }
    Ok(())
}
