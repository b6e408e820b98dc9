use super::*;
use crate::error::Code;
use crate::model::value::testing::number;
use crate::net::sync::{Format, Sample, StatePacket};
use crate::server::live::{LiveState, LiveWriter};
use crate::server::replicator::Replicator;
use crate::session::Verdict;

/// With an entity of Ada's, over which Bo has authority.
fn with_live(test: impl FnOnce(&mut LiveWriter<'_>, EntityId)) {
    let mut cx = context();
    let (document, entity) = one_entity(&mut cx);
    let (live, replicator, players) = (&mut LiveState::default(), &mut Replicator::new(), &ada_and_bo());
    let mut writer = LiveWriter::new(live, &mut cx, replicator, document.world(), players);
    writer.set_authority(entity, Some(&id("bo")), crate::document::Cause::Host);
    test(&mut writer, entity);
}

fn packet(seq: u64, entity: EntityId, epoch: u32, state: f64) -> StatePacket {
    let sample = Sample { value: number(state), time: 0, format: Format { epoch, ..Format::default() } };
    StatePacket { seq, items: vec![(entity.into(), sample)] }
}

#[test]
fn only_the_authoritys_newest_update_of_this_epoch_counts() {
    with_live(|writer, entity| {
        for (player, seq, epoch, state) in
            [("bo", 5, 1, 1.0), ("bo", 4, 1, 2.0), ("bo", 6, 0, 3.0), ("ada", 7, 1, 4.0)]
        {
            writer.take_packet(&id(player), packet(seq, entity, epoch, state), false);
            assert_eq!(writer.live.slots()[&entity.into()].state, Some(number(1.0)));
        }
    });
}

#[test]
fn only_the_latest_update_is_validated_and_a_correction_meanwhile_stands() {
    with_live(|writer, entity| {
        (1..=3).for_each(|seq| writer.take_packet(&id("bo"), packet(seq, entity, 1, seq as f64), true));
        let proposal = writer.live.next_proposal().unwrap();
        assert!(proposal.question().state == Some(number(3.0)) && writer.live.next_proposal().is_none());
        writer.correct(entity, Some(number(9.0)));
        writer.decide(proposal, Verdict::Allow, None).unwrap();
        assert_eq!(writer.live.slots()[&entity.into()].state, Some(number(9.0)));
    });
}

#[test]
fn the_owner_has_authority_again_once_its_holder_disconnects() {
    with_live(|writer, entity| {
        let propose = |writer: &LiveWriter<'_>| {
            writer.live.propose(writer.events, writer.world, &Actor::new(id("ada")), entity, number(1.0))
        };
        assert_eq!(propose(writer).err().map(|why| why.code), Some(Code::Denied));
        writer.disconnect(&id("bo"));
        assert!(propose(writer).unwrap().is_some());
    });
}

#[test]
fn an_update_that_comes_twice_is_judged_once_and_no_stamp_lies_in_the_future() {
    with_live(|writer, entity| {
        let from_the_future = |seq| {
            let mut packet = packet(seq, entity, 1, 1.0);
            packet.items[0].1.time = u64::MAX;
            packet
        };
        writer.take_packet(&id("bo"), from_the_future(1), true);
        let proposal = writer.live.next_proposal().unwrap();
        writer.decide(proposal, Verdict::Allow, None).unwrap();
        writer.take_packet(&id("bo"), from_the_future(2), true);
        assert!(writer.live.next_proposal().is_none());
        assert_eq!(writer.live.slots()[&entity.into()].time, 0);
    });
}
