lowerdeck_macros::rules!("renamed_column.rules");

fn main() {
    let target = Target { rules: &RULES, settings: Settings::default() };
    target.room(input::Room { size: 3, alignment: 4 });
}
