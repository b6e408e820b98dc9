//! Where the entities of a version lived, and whose they were.

use foldhash::HashSet;

use super::tree::{self, Member, unless_damaged};
use super::{History, Version};
use crate::error::Result;
use crate::name::{EntityId, Name, PlayerId};

/// The id of a scene, and of an entity in it.
pub type Origin = (u64, EntityId);

impl History {
    /// Each entity of a version whose origin is known. With an `owner`, the origin is given only of those that were
    /// that player's, and are nobody else's in any later version.
    pub fn origins(
        &mut self,
        version: &Version,
        owner: Option<&PlayerId>,
    ) -> Result<Vec<(Name, Option<Origin>)>> {
        let mut members = Vec::new();
        for page in version.content.pages.items(&mut self.objects)? {
            members.extend(tree::read::<Vec<Member>>(&page, &mut self.objects)?);
        }
        members.retain(|member| member.origin.is_some());
        let own = members.iter().find(|member| member.owner.as_ref() == owner).and_then(|it| it.origin);
        let passed_on = match owner.zip(own) {
            Some((owner, (scene, _))) => self.owned_by_others(version.number, scene, owner)?,
            None => HashSet::default(),
        };
        let origin = |member: Member| {
            let is_theirs = owner.is_none() || member.owner.as_ref() == owner;
            (member.name, member.origin.filter(|(_, id)| is_theirs && !passed_on.contains(id)))
        };
        Ok(members.into_iter().map(origin).collect())
    }

    /// The entities of a scene that have another owner in a version later than `after`.
    fn owned_by_others(&mut self, after: u64, scene: u64, owner: &PlayerId) -> Result<HashSet<EntityId>> {
        let (mut found, mut seen) = (HashSet::default(), HashSet::default());
        for version in self.catalog.newest_first().take_while(|version| version.number > after) {
            for page in unless_damaged(version.content.pages.items(&mut self.objects))?.unwrap_or_default() {
                if seen.contains(&page) {
                    continue;
                }
                let members: Vec<Member> =
                    unless_damaged(tree::read(&page, &mut self.objects))?.unwrap_or_default();
                // All the origins in one version are of one scene.
                if members.iter().find_map(|member| member.origin).is_some_and(|(other, _)| other != scene) {
                    break;
                }
                let others = members.iter().filter(|it| it.owner.as_ref().is_some_and(|it| it != owner));
                found.extend(others.filter_map(|member| Some(member.origin?.1)));
                seen.insert(page);
            }
        }
        Ok(found)
    }
}
