import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Roster } from '../../src/base/roster.ts';

test('a roster holds what a set would, also when a member leaves twice', async () => {
  const steps = fc.array(fc.option(fc.nat(), { freq: 2 }), { maxLength: 60 });
  const property = fc.property(steps, (leavers) => {
    const [roster, present, joined] = [new Roster(), new Set(), []];
    for (const leaver of leavers) {
      if (leaver === null || joined.length === 0) {
        const member = { number: joined.length };
        present.add(member);
        joined.push({ member, leave: roster.add(member) });
      } else {
        const { member, leave } = joined[leaver % joined.length];
        present.delete(member);
        leave();
      }
      expect(roster.members().toSorted((a, b) => a.number - b.number)).toEqual([...present]);
    }
  });
  await fc.assert(property, { seed: 4 });
});
