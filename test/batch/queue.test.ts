import fc from 'fast-check';
import {expect, test} from 'vitest';
import {Queue} from '../../src/batch/queue.ts';

const needs = (devices: number, rest = {}) => ({devices, cores: 0, memory: 0, disk: 0, ...rest});
const toTasks = (list: object[]) => list.map((task, index) => ({index, priority: 0, ...task}));
const addHost = (queue: Queue, name: string, devices: number) =>
  queue.addHost(name, [...Array(devices).keys()], {devices, cores: 4, memory: 100, disk: 100});

test('higher priorities go first, and then the order of the file', () => {
  const queue = new Queue(toTasks([0, 5, 5, -1].map(priority => ({priority, needs: needs(1)}))));
  addHost(queue, 'a', 4);
  expect(queue.next().map(({task}) => task.index)).toEqual([1, 2, 0, 3]);
});

test('a wide task holds one host back from narrow ones, and only what it needs of it', () => {
  const narrow = (count: number) => Array(count).fill({needs: needs(1)});
  const queue = new Queue(
    toTasks([...narrow(4), {needs: needs(2)}, ...narrow(10), {needs: needs(0, {cores: 1})}]),
  );
  for (const name of ['a', 'b']) addHost(queue, name, 2);
  const [a0, b0, a1, , withoutDevice] = queue.next();
  expect(withoutDevice.task.index).toBe(15);
  a0.release();
  expect(queue.next()).toEqual([]);
  b0.release();
  expect(queue.next()).toMatchObject([{host: 'b', task: {index: 5}}]);
  a1.release();
  expect(queue.next()).toMatchObject([{host: 'a', slots: [0, 1], task: {index: 4}}]);
});

test('in any order of endings, no host is overfilled, no slot is shared, and every task runs once', () => {
  const task = fc.record({
    priority: fc.nat(2),
    needs: fc.record({
      devices: fc.nat(4),
      cores: fc.nat(4),
      memory: fc.constantFrom(0, 30, 100),
      disk: fc.constantFrom(0, 60),
    }),
  });
  fc.assert(
    fc.property(fc.array(task, {maxLength: 40}), fc.infiniteStream(fc.nat()), (list, choices) => {
      const queue = new Queue(toTasks(list));
      const sizes = {a: 4, b: 2};
      for (const [name, size] of Object.entries(sizes)) addHost(queue, name, size);
      const [running, finished] = [queue.next(), [] as number[]];
      while (running.length > 0) {
        for (const [name, devices] of Object.entries(sizes)) {
          const here = running.filter(({host}) => host === name);
          const slots = here.flatMap(placement => placement.slots);
          expect(new Set(slots).size).toBe(here.reduce((sum, {task}) => sum + task.needs.devices, 0));
          for (const [resource, most] of Object.entries({devices, cores: 4, memory: 100, disk: 100}))
            expect(here.reduce((sum, {task}) => sum + task.needs[resource], 0)).toBeLessThanOrEqual(most);
        }
        const [ended] = running.splice(choices.next().value % running.length, 1);
        ended.release();
        if (choices.next().value % 5 === 1) queue.requeue(ended.task, ended.host);
        else finished.push(ended.task.index);
        running.push(...queue.next());
      }
      expect(finished.sort((a, b) => a - b)).toEqual([...list.keys()]);
    }),
  );
});
