//! Values that obey formulas, worked out with none of the codec's own geometry.

use glam::{DQuat, DVec3, EulerRot, dvec3};

use crate::model::block::{Block, Frame};
use crate::model::value::testing::{angle, number, quat, table, vector};
use crate::model::value::{Field, Value};

pub fn has_formulas(block: &Block) -> bool {
    block.encoded()[0] == super::HAS_FORMULAS
}

/// From `-reach` to `reach`. No past predicts it.
fn wander(frame: Frame, channel: i32, reach: f64) -> f64 {
    let shake = xxhash_rust::xxh3::xxh3_64(bytemuck::cast_slice(&[frame, channel])) % 2001;
    (shake as f64 / 1000.0 - 1.0) * reach
}

/// A chain of four bones as Stop Motion Helper records one, and a quaternion. Each takes another way through the codec.
///
/// Without `is_joined`, the local parts belong to another frame, and so explain nothing.
pub fn ragdoll(frame: Frame, is_joined: bool) -> Value {
    // A pause makes holds.
    let moment = if (5..9).contains(&frame) { 5 } else { frame };
    let local = |moment, bone: i32| {
        let triple =
            |channel, reach| DVec3::from([0, 1, 2].map(|at| wander(moment, 9 * bone + channel + at, reach)));
        (triple(0, 25.0) * dvec3(1.0, 7.0, 1.0), triple(3, 12.0))
    };
    let (mut turn, mut place) = (DQuat::IDENTITY, dvec3(-240.0, 30.0, 0.0));
    let bones = Vec::from_iter((0..4).map(|bone| {
        let store = |numbers: DVec3| {
            (if bone == 1 { (numbers * 1e4).round() / 1e4 } else { numbers }).as_vec3().into()
        };
        let (degrees, offset) = local(moment, bone);
        let [pitch, yaw, roll] = degrees.to_array().map(f64::to_radians);
        place += turn * offset;
        turn *= DQuat::from_euler(EulerRot::ZYX, yaw, pitch, roll);
        let (yaw, pitch, roll) = turn.to_euler(EulerRot::ZYX);
        let mut world = DVec3::from([pitch, yaw, roll].map(f64::to_degrees));
        if bone == 1 {
            world.y = world.y.rem_euclid(360.0);
        }
        let mut fields = vec![("Ang", angle(store(world))), ("Pos", vector(store(place)))];
        if bone > 0 {
            let (degrees, offset) = local(if is_joined { moment } else { moment + 1000 }, bone);
            fields.extend([("LocalAng", angle(store(degrees))), ("LocalPos", vector(store(offset)))]);
        }
        (Field::Int(bone.into()), table(fields))
    }));
    let [x, z, w] = [50, 51, 52].map(|channel| wander(moment, channel, 0.4));
    let length = if is_joined { 1.0 } else { 1.0 + wander(moment, 53, 0.5) };
    let aim = (DQuat::from_xyzw(x, -1.0, z, w).normalize() * length).as_quat().to_array();
    // The number comes first, so that columns and words are counted apart.
    table([("age", number(frame.into())), ("aim", quat(aim)), ("bones", table(bones))])
}
